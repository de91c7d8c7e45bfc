"""`crm claims`: the verdicts on the thesis's claims, from whatever results a folder holds."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from crm.experiment.results import MANIFEST, Experiment, experiment_folders
from crm.io.messages import Notify, quiet
from crm.report.comparison import comparisons
from crm.report.formats import comma_separated, markdown, markdown_text
from crm.report.tables import Cell, Table
from crm.report.thesis.beyond import beyond_the_thesis
from crm.report.thesis.claims import CLAIMS, Claim, Judgement, judge_claim
from crm.report.thesis.evidence import Verdict
from crm.report.thesis.studies import Study, how_to_run, studies_in

CLOCKS = {False: "by actual departure", True: "by the timetable"}
BY_BOTH_CLOCKS = [
    number for number, claim in CLAIMS.items() if "flights" in claim.subjects and not claim.own_config
]
METHOD = (
    "A case is one airport or activity with one learner and one distance. It is for or against a claim only "
    "if its paired interval, in brackets, says so, and a claim's intervals hold together with 95% "
    "confidence. ERM is the learner sgd. FTL and EWA choose the threshold online, and the best threshold is "
    "chosen in hindsight."
)
COMMANDS = "Commands"
WIDTH = 100  # of plain text


def claims_text(folder: Path, form: str = "text", brief: bool = False, notify: Notify = quiet) -> str:
    """Plain text or Markdown with the counts and then the evidence, or CSV with a row per claim and clock."""
    verdicts = Verdicts(list(_studies(folder, notify)))
    if form == "csv":
        return comma_separated(verdicts.long_table())
    blocks: list[str | Table] = list(verdicts.counts())
    if not brief:
        blocks += [METHOD, *verdicts.tables(), *verdicts.lacking()]
    return "\n\n".join(_markdown(block) if form == "markdown" else _text(block) for block in blocks) + "\n"


def _studies(folder: Path, notify: Notify) -> Iterator[Study]:
    """An experiment that cannot be read stops the command, since verdicts without it could mislead."""
    for inner in experiment_folders(folder, summaries=True):
        if not (inner / MANIFEST).exists():
            if (inner / "summary.csv").exists():
                notify(f"{inner} holds a summary only. Intervals need the steps, which `crm run` saves.")
            continue
        experiment = Experiment.open(inner)
        if experiment.manifest.kind == "streams":
            yield from studies_in(comparisons(experiment))


class Verdicts:
    """By the thesis's protocol, which is immediate feedback, and with the flights in either order."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self.studies = studies
        self.by_clock: dict[bool, dict[int, Judgement]] = {}
        for by_timetable in CLOCKS:
            suited = [
                study
                for study in studies
                if study.comparison.feedback == "immediate"
                and (study.subject != "flights" or study.by_timetable == by_timetable)
            ]
            numbers = BY_BOTH_CLOCKS if by_timetable else list(CLAIMS)
            if by_timetable and not any(study.by_timetable for study in suited):
                suited = []
            self.by_clock[by_timetable] = {number: judge_claim(CLAIMS[number], suited) for number in numbers}

    def counts(self) -> Iterator[str]:
        thesis, timetable = self.by_clock.values()
        yield f"Of the {len(thesis)} claims in the thesis's chapter 4, {_counts(thesis)}."
        if _studies_behind(timetable):
            flights = {number: thesis[number] for number in timetable}
            yield (
                "The thesis orders flights by actual departure, which gives away something of how late they "
                f"are. In that order, of the {len(flights)} claims that compare errors on flights, "
                f"{_counts(flights)}. In the timetable's order, {_counts(timetable)}."
            )
        if studies := _studies_behind(thesis) or _studies_behind(timetable):
            yield f"The data: {'; '.join(dict.fromkeys(study.data for study in studies))}."

    def tables(self) -> Iterator[Table]:
        for by_timetable, judgements in self.by_clock.items():
            if by_timetable and not _studies_behind(judgements):
                continue
            rows = [
                [f"{number}. {CLAIMS[number].text}", str(one.verdict), one.evidence, one.data]
                for number, one in judgements.items()
            ]
            title = f"The claims, with flights ordered {CLOCKS[by_timetable]}."
            yield Table.from_rows(title, ["Claim", "Verdict", "Evidence", "Data"], rows)
        if (beyond := beyond_the_thesis(self.studies)).rows:
            yield beyond

    def long_table(self) -> Table:
        headings = ["claim", "clock", "text", "verdict", "evidence", "data", "comparisons", "results"]
        rows: list[list[Cell]] = []
        for by_timetable, judgements in self.by_clock.items():
            for number, one in judgements.items():
                clock = "scheduled" if by_timetable else "actual"
                folders = "; ".join(str(study.comparison.experiment.folder) for study in one.streams)
                what = [clock if "flights" in CLAIMS[number].subjects else "", CLAIMS[number].text]
                rows.append(
                    [number, *what, str(one.verdict), one.evidence, one.data, one.comparisons, folders]
                )
        return Table.from_rows("", headings, rows)

    def lacking(self) -> Iterator[Table]:
        """The commands that would give a claim the thesis's data, or any at all."""
        numbers: dict[str, list[int]] = {}
        for by_timetable, judgements in self.by_clock.items():
            for number, judgement in judgements.items():
                for command in self._commands(CLAIMS[number], judgement, by_timetable):
                    numbers.setdefault(command, []).append(number)
        rows = [[_claims(own).capitalize(), command] for command, own in numbers.items()]
        if rows:
            title = "These claims lack results, or rest on less than the thesis's data. To get more, run:"
            yield Table.from_rows(title, ["Claims", COMMANDS], rows)

    def _commands(self, claim: Claim, judgement: Judgement, by_timetable: bool) -> Iterator[str]:
        """A claim that has no results gets them from the data at hand, and any other from the thesis's."""
        used = {study.subject: study for study in judgement.streams}
        # Where a whole data set is missing, that explains the missing cases.
        lacks_cases = judgement.lacks_cases and len(used) in (0, len(claim.subjects))
        for subject in claim.subjects:
            is_untried = subject not in used and (len(claim.subjects) == 1 or bool(used))
            if is_untried or lacks_cases or not used[subject].has_thesis_data:
                yield how_to_run(claim.config_for(subject, by_timetable), self.studies, stand_in=is_untried)


def _claims(numbers: Sequence[int]) -> str:
    distinct = sorted(set(numbers))
    return f"claim{'s' if len(distinct) > 1 else ''} {', '.join(map(str, distinct))}"


def _counts(judgements: Mapping[int, Judgement]) -> str:
    """Such as `2 hold (claims 3, 6), 1 does not hold (claim 14) and 16 are undecided`."""
    phrases = []
    for verdict, one, several in (
        (Verdict.HOLDS, "holds", "hold"),
        (Verdict.FAILS, "does not hold", "do not hold"),
        (Verdict.UNDECIDED, "is undecided", "are undecided"),
        (Verdict.UNTESTED, "is not tested", "are not tested"),
    ):
        if own := [number for number, judgement in judgements.items() if judgement.verdict == verdict]:
            which = f" ({_claims(own)})" if verdict in (Verdict.HOLDS, Verdict.FAILS) else ""
            phrases.append(f"{len(own)} {one if len(own) == 1 else several}{which}")
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def _studies_behind(judgements: Mapping[int, Judgement]) -> list[Study]:
    return [study for judgement in judgements.values() for study in judgement.streams]


def _markdown(block: str | Table) -> str:
    if isinstance(block, str):
        return markdown_text(block)
    return markdown(block).strip()


def _text(block: str | Table) -> str:
    """A table's cells are sentences, so each row becomes a paragraph."""
    if isinstance(block, str):
        return textwrap.fill(block, WIDTH, break_on_hyphens=False)
    lines = [_text(block.title)]
    room = max(map(len, block.headings)) + 4
    for first, *others in block.rows:
        lines += ["", _text(str(first))]
        for heading, cell in zip(block.headings[1:], others, strict=True):
            start = f"  {heading}:".ljust(room)
            if heading == COMMANDS:  # which must stay on one line, to be copied
                lines.append(f"  {cell}")
            else:
                lines += textwrap.wrap(
                    str(cell),
                    WIDTH,
                    initial_indent=start,
                    subsequent_indent=" " * room,
                    break_on_hyphens=False,
                )
    return "\n".join(lines)
