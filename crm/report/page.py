"""`report.html`: one self-contained page, for any kind of experiment."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from crm.core.cores import side_by_side
from crm.experiment.results import Experiment
from crm.io.files import write_text
from crm.report.kinds import reporter
from crm.report.seeds import seed_figures
from crm.report.style import FORMATS, Drawing, save, styled
from crm.report.tables import Table, parts

PAGE = "report.html"


class Section(NamedTuple):
    """Its parts are shown in this order, and all its text is escaped. An empty one is left out."""

    title: str
    paragraphs: Sequence[str] = ()
    figures: Sequence[Drawing] = ()
    tables: Sequence[Table] = ()


class Page(NamedTuple):
    """What a kind of experiment has to say of its results."""

    verdict: Sequence[str]
    sections: Sequence[Section]
    pictures: Sequence[Drawing] = ()  # beside the verdict
    verdict_json: Mapping[str, Any] = {}
    opening: Sequence[Drawing] = ()  # the thesis's figures, which come before all else

    @property
    def drawings(self) -> list[Drawing]:
        in_sections = (figure for section in self.sections for figure in section.figures)
        return [*self.opening, *self.pictures, *in_sections]


@styled()
def page_of(experiment: Experiment) -> Page:
    page: Page = reporter("page", experiment)(experiment)
    sections = [*page.sections, Section("Seeds", figures=list(seed_figures(experiment)))]
    return page._replace(sections=[one for one in sections if one.paragraphs or one.figures or one.tables])


@styled()
def write_report(experiment: Experiment, formats: Sequence[str] = FORMATS) -> list[Path]:
    """Write the figures, any `verdict.json`, and the page, which needs them as PNG. Returns their paths."""
    page = page_of(experiment)
    folder = experiment.folder
    paths = []
    for name, figure, _ in page.drawings:
        paths += save(figure, folder / "figures", name, formats)
    if page.verdict_json:
        paths.append(folder / "verdict.json")
        write_text(
            paths[-1], json.dumps(page.verdict_json, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        )
    write_text(folder / PAGE, _html(experiment, page))
    return [*paths, folder / PAGE]


def compact(png: Path) -> bytes:
    """The picture with a palette, which makes it far smaller."""
    content = io.BytesIO()
    with Image.open(png) as image:
        image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(content, "PNG")
    return content.getvalue()


def _html(experiment: Experiment, page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("crm.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["parts"] = parts
    config = experiment.folder / "resolved-config.yaml"

    names = [drawing.name for drawing in page.drawings]
    files = [experiment.folder / "figures" / f"{name}.png" for name in names]
    pictures = dict(zip(names, side_by_side([partial(compact, file) for file in files]), strict=True))

    def embed(name: str) -> str:
        return "data:image/png;base64," + base64.b64encode(pictures[name]).decode()

    settings = config.read_text("utf-8", "replace") if config.is_file() else f"({config.name} is missing)"
    template = environment.get_template(PAGE)
    return template.render(manifest=experiment.manifest, config=settings, embed=embed, **page._asdict())
