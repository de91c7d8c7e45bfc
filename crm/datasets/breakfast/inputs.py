"""Where the videos come from: the official address, another that serves the same files, or a path."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from crm.datasets import inputs
from crm.datasets.breakfast.videos import ARCHIVES, role_of
from crm.datasets.inputs import DOWNLOADS, Files, Input, downloader_for
from crm.datasets.store import Provenance, Request
from crm.errors import CrmError
from crm.io.download import ANYTHING, Downloader, Expected, NotFound, shown

BASE = "https://huggingface.co/datasets/Serrelab/breakfast-actions/resolve/main"
OPTIONAL = "segmentation_fine.tar.gz"
FILES = {  # the large one last, so that a wrong address shows early
    "segmentation_coarse.tar.gz": Expected(
        291_172, ("sha256", "b9929b596a84f92622c2bf690b24b68ccf399cc7edd7254ac3e3fb0848217945")
    ),
    OPTIONAL: Expected(
        931_312, ("sha256", "1ab3d69ce2888944addd37f4cf5178068f791986248c45ff3aca0fad740e4b6b")
    ),
    "breakfast_data.tar.gz": ANYTHING,
}


def official(parent: Path, request: Request) -> Input:
    source = Provenance(name="the official download", location=None, fingerprint="official")
    downloader, folder = downloader_for(request), parent / DOWNLOADS
    return Input(source, lambda: _archives(BASE, FILES | _listed(downloader), folder, downloader, set()))


def given(location: str, parent: Path, request: Request) -> Input:
    """What the user named with --from. An address is that of one archive, or of a folder with the three."""
    data = inputs.given(location, parent, request, _may_hold_videos)
    if not inputs.is_address(location) or shown(location).lower().endswith(ARCHIVES):
        return data
    folder = parent / DOWNLOADS / data.source.fingerprint[:8]
    expected = dict.fromkeys(FILES, ANYTHING)
    return Input(
        data.source, lambda: _archives(location, expected, folder, downloader_for(request), {OPTIONAL})
    )


def _may_hold_videos(name: str) -> bool:
    return name.lower().endswith(ARCHIVES) or role_of(name) is not None


def _listed(downloader: Downloader) -> dict[str, Expected]:
    """The checksums that the publisher lists. They rank above ours, which are second-hand."""
    with suppress(CrmError, httpx.HTTPError), downloader.client() as session:
        text = session.get(f"{BASE}/SHA256SUMS").raise_for_status().text
        sums = re.findall(r"^([0-9a-fA-F]{64}) +\*?(?:\./)?(\S+)", text, re.MULTILINE)
        return {name: Expected(checksum=("sha256", digest)) for digest, name in sums if name in FILES}
    return {}


@contextmanager
def _archives(
    base: str, expected: dict[str, Expected], folder: Path, downloader: Downloader, optional: set[str]
) -> Iterator[Files]:
    address, mark, query = base.partition("?")
    paths = {}
    with ExitStack() as stack:
        for name in expected:
            url = f"{address.rstrip('/')}/{name}{mark}{query}"
            try:
                paths[name] = stack.enter_context(downloader.downloaded(url, folder / name, expected[name]))
            except NotFound:
                if name not in optional:
                    raise
        unchecked = ", ".join(name for name in paths if not expected[name].checksum)
        checked = (
            f"No checksum is known for {unchecked}." if unchecked else "Their SHA-256 checksums are right."
        )
        yield Files(paths, notes=(f"The downloads are kept in {folder}. {checked}",))
