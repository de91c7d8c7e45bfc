"""The official copy of the DataExpo 2009 files, at Harvard Dataverse."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from crm.datasets.inputs import DOWNLOADS, Files, Input, downloader_for
from crm.datasets.store import Provenance, Request
from crm.errors import CrmError
from crm.io.download import Downloader, Expected

BASE = "https://dataverse.harvard.edu"
DOI = "doi:10.7910/DVN/HG7NV7"

FILES = {  # each year's identifier and bytes
    1987: ("IXITH2", 12_652_442),
    1988: ("TUYWU3", 49_499_025),
    1989: ("T7EP3M", 49_202_298),
    1990: ("QJKL3I", 52_041_322),
    1991: ("EJ4WJO", 49_877_448),
    1992: ("PLPDQO", 50_040_946),
    1993: ("IOU9DX", 50_111_774),
    1994: ("BH5P0X", 51_123_887),
    1995: ("ZLTTDC", 74_881_752),
    1996: ("3KDWWL", 75_887_707),
    1997: ("RUGDRW", 76_705_687),
    1998: ("H07RX8", 76_683_506),
    1999: ("IP6BL3", 79_449_438),
    2000: ("YGU3TD", 82_537_924),
    2001: ("CI5CEM", 83_478_700),
    2002: ("OWJXH3", 75_907_218),
    2003: ("KM2QOA", 95_326_801),
    2004: ("CCAZGT", 110_825_331),
    2005: ("JTFT25", 112_450_321),
    2006: ("EPIFFT", 115_019_195),
    2007: ("2BHLWK", 121_249_243),
    2008: ("EIR0RA", 39_277_452),
}


def official(year: int, parent: Path, request: Request) -> Input:
    """A year's file, which is kept under `parent` once it is downloaded."""
    name, downloader = f"{year}.csv.bz2", downloader_for(request)
    address = f"{BASE}/api/access/datafile/:persistentId?persistentId={DOI}/{FILES[year][0]}"

    @contextmanager
    def obtain() -> Iterator[Files]:
        target, expected = parent / DOWNLOADS / name, _listed(name, downloader) or Expected(FILES[year][1])
        checked = "Its size is right, but no checksum could be had from Dataverse."
        if expected.checksum:
            checked = f"Its size and {expected.checksum[0].upper()} checksum are those that Dataverse lists."
        with downloader.downloaded(address, target, expected) as path:
            yield Files({name: path}, notes=(f"The download is kept as {target}. {checked}",))

    return Input(Provenance(name="Harvard Dataverse", location=None, fingerprint=DOI), obtain)


def _listed(name: str, downloader: Downloader) -> Expected | None:
    """The size and checksum that Dataverse lists for a file. The download may work without them."""
    listing = f"{BASE}/api/datasets/:persistentId/versions/:latest-published/files?persistentId={DOI}"
    with suppress(CrmError, httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        with downloader.client() as session:
            files = [entry["dataFile"] for entry in session.get(listing).raise_for_status().json()["data"]]
        listed = {file["filename"]: file for file in files}[name]
        algorithm = listed["checksum"]["type"].replace("-", "").lower()
        if algorithm in hashlib.algorithms_guaranteed:
            return Expected(int(listed["filesize"]), (algorithm, listed["checksum"]["value"].lower()))
    return None
