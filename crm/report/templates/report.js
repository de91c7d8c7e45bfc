// A heading sorts its table, with empty cells last. The box above a table keeps the rows that have its words.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table"), body = table.tBodies[0], column = heading.cellIndex;
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const isText = table.classList.contains(`text-${column + 1}`);
    const words = new Intl.Collator(undefined, { numeric: true });
    const compare = isText ? words.compare : (a, b) => a - b;
    const rows = Array.from(body.rows, (row) => {
      const text = row.cells[column].textContent.trim();
      return { row, empty: text === "", key: isText ? text : parseFloat(text.replace("−", "-")) };
    });
    rows.sort((a, b) => (a.empty || b.empty ? a.empty - b.empty : sign * compare(a.key, b.key)));
    body.replaceChildren();
    for (const { row } of rows) body.append(row);
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    table.parentNode.scrollTop = 0;
  });
}
function filter(box) {
  const words = box.value.toLowerCase().split(/\s+/), table = box.parentNode.querySelector("table");
  const rows = table.tBodies[0].rows;
  let kept = 0;
  for (const row of rows) {
    const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
    kept += !row.hidden;
  }
  const count = kept ? `${kept} of ${rows.length} rows have` : "No row has";
  box.nextElementSibling.value = box.value.trim() && `${count} “${box.value.trim()}”.`;
  table.parentNode.scrollTop = 0;
}
for (const box of document.querySelectorAll("input")) {
  box.addEventListener("input", () => filter(box));
  // After Back, the browser refills the box, and does not say so.
  addEventListener("pageshow", () => setTimeout(() => box.value && filter(box)));
}
// Paper has no way to open a folded table.
let folded = [];
addEventListener("beforeprint", () => {
  folded = document.querySelectorAll("details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
