"""`fetch-data breakfast`: decide whether there is work, do it, and sum it up."""

from pathlib import Path

from crm.datasets import store
from crm.datasets.breakfast import inputs
from crm.datasets.breakfast.convert import Conversion
from crm.datasets.breakfast.manifest import FOLDER, PARENT, Annotation, VideosManifest
from crm.datasets.breakfast.survey import Survey
from crm.datasets.inputs import Input
from crm.datasets.store import Request
from crm.errors import CrmError
from crm.io.messages import counted, listing

LAYOUTS = """The layouts that can be read, in a folder or in tar or zip archives:
  s1/tea/P03_cam01_P03_tea.txt with segmentation_coarse/tea/P03_cam01_P03_tea.txt (or segmentation_fine)
  features/tea/P03_cam01_P03_tea.txt with groundTruth/P03_cam01_P03_tea
  features/P03_cam01_P03_tea.npy with groundTruth/P03_cam01_P03_tea.txt"""


def fetch_breakfast(request: Request) -> list[str]:
    parent = request.data_dir / PARENT
    folder, location = parent / FOLDER, request.location
    data = inputs.official(parent, request) if location is None else inputs.given(location, parent, request)

    def done() -> list[str]:
        stored = None if request.force else store.intact(folder, VideosManifest)
        # Without --from, whatever the user converted before will do.
        if stored and (location is None or stored.source.fingerprint == data.source.fingerprint):
            return [f"{folder} already holds {_contents(stored)}. Use --force to replace it."]
        return []

    return store.convert_once(parent, request.notify, done, lambda: _convert(data, folder, request))


def _convert(data: Input, folder: Path, request: Request) -> list[str]:
    replaced = store.describe_replaced(folder, VideosManifest, _contents, request.force)
    with data.obtain() as files, store.staged(folder.parent) as area:
        (area / FOLDER).mkdir()
        survey = Survey(files, request.progress)
        annotations = Conversion(survey, area / FOLDER).run(request.progress)
        summary = [line for name, found in annotations.items() for line in _describe(name, found)]
        if survey.renamed:
            summary.append(
                f"Read the camera 'stereo' as 'stereo01' in {counted(len(survey.renamed), 'video')}."
            )
        if ignored := sorted(survey.ignored):
            summary.append(f"Ignored {counted(len(ignored), 'file')}: {listing(ignored, 5)}.")
        kept = {name: found for name, found in annotations.items() if found.videos}
        if not kept:
            features = f"Found features of {counted(len(survey.with_features), 'video')}."
            found = "\n".join([features, *([] if annotations else ["Found no labels."]), *summary, LAYOUTS])
            raise CrmError(f"No video in {data.source.name} has both features and labels to use.\n{found}")
        store.seal(area / FOLDER, VideosManifest(source=data.source, annotations=kept))
    return [
        *summary,
        f"The videos are in {folder}, and its manifest names all that were odd.",
        *replaced,
        *files.notes,
    ]


def _describe(name: str, annotation: Annotation) -> list[str]:
    videos = annotation.videos.values()
    frames = counted(sum(video.frames for video in videos), "frame")
    lines = [f"Breakfast, {name} labels: kept {counted(len(videos), 'video')} with {frames}"]
    for kind, found in annotation.findings.items():
        serious = "more than" in kind or kind.startswith("skipped")
        names = f": {listing(found, 10)}" if serious else f": {listing(found, 3)}" if len(found) <= 3 else ""
        lines.append(f"  {len(found):,} {kind}{names}.")
    if odd := [counted(count, kind) for kind, count in sorted(annotation.segments.items())]:
        lines.append(f"  In all the annotation files: {', '.join(odd)}.")
    return lines


def _contents(manifest: VideosManifest) -> str:
    parts = [
        f"{counted(len(found.videos), 'video')} with {name} labels"
        for name, found in manifest.annotations.items()
    ]
    return f"{' and '.join(parts)}, converted from {manifest.source.location or manifest.source.name}"
