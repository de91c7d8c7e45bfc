"""The official copy of the DataExpo 2009 files, at Harvard Dataverse."""

import hashlib

import httpx

from crm.io.download import Expected, client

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


def file_name(year: int) -> str:
    return f"{year}.csv.bz2"


def address(year: int) -> str:
    return f"{BASE}/api/access/datafile/:persistentId?persistentId={DOI}/{FILES[year][0]}"


def expected(year: int) -> Expected:
    """The size and checksum that Dataverse lists for a year; if it lists none, the size that we know."""
    listing = f"{BASE}/api/datasets/:persistentId/versions/:latest-published/files?persistentId={DOI}"
    try:
        with client() as session:
            files = [entry["dataFile"] for entry in session.get(listing).raise_for_status().json()["data"]]
        listed = {file["filename"]: file for file in files}[file_name(year)]
        algorithm = listed["checksum"]["type"].replace("-", "").lower()
        if algorithm in hashlib.algorithms_guaranteed:
            return Expected(int(listed["filesize"]), (algorithm, listed["checksum"]["value"].lower()))
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        pass  # the download may still work, and its summary says that there was no checksum
    return Expected(FILES[year][1])
