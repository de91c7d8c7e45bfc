"""Downloads that retry, resume, and never pass off a part of a file as the whole."""

import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import httpx
from socksio import SOCKSError

from crm.errors import CrmError, Damaged
from crm.io.files import digest_of, write_text
from crm.io.messages import Notify, Progress, quiet

LONGEST_WAIT = 300.0  # that a server may ask for; Hugging Face counts requests over five minutes
WAY_OUT = "You can also download the data in a browser, and give its file or folder to --from."
SETTINGS = "http_proxy, https_proxy, all_proxy, no_proxy and SSL_CERT_FILE"  # which httpx reads
_BAD_ADDRESS = (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects, UnicodeError)


class Expected(NamedTuple):
    """What is known of a file beforehand."""

    size: int | None = None
    checksum: tuple[str, str] | None = None  # hashlib's name for the algorithm, and the digest


ANYTHING = Expected()


class NotFound(CrmError):
    """The server has no such file."""


class _Retry(Exception):
    """A failure that may pass."""

    def __init__(self, reason: str, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.wait = wait


def shown(url: str) -> str:
    """The address without the parts that may be secret.

    >>> shown("https://me:secret@example.org/2007.csv.bz2?token=1")
    'https://example.org/2007.csv.bz2'
    """
    address, _, query = url.partition("#")[0].partition("?")
    public = [
        part for part in query.split("&") if part.startswith("persistentId=")
    ]  # Dataverse's name for a file
    return "?".join([re.sub(r"(?<=//)[^/]*@", "", address, count=1), *public[:1]])


@dataclass(frozen=True)
class Downloader:
    again: bool = False  # whether to download a file that an earlier call has kept
    progress: Progress = quiet
    notify: Notify = quiet
    timeout: float = 30  # seconds of silence
    back_off: Sequence[float] = (0.5, 1, 2, 4)  # seconds before each retry that has got no further
    sleep: Callable[[float], None] = time.sleep
    transport: httpx.BaseTransport | None = None

    def client(self) -> httpx.Client:
        headers = {"User-Agent": f"crm/{version('crm')}", "Accept-Encoding": "identity"}
        try:
            return httpx.Client(
                headers=headers, timeout=self.timeout, follow_redirects=True, transport=self.transport
            )
        except (ValueError, OSError, httpx.InvalidURL):  # whose text could show a proxy's password
            raise CrmError(f"one of the variables {SETTINGS} cannot be used as it is set") from None

    @contextmanager
    def downloaded(self, url: str, target: Path, expected: Expected = ANYTHING) -> Iterator[Path]:
        """Yield the file at `url`, downloading it unless an earlier call did.

        It is kept as `target` once the block has ended well, and deleted if the block raises `Damaged`. So a
        bad download neither displaces a good one nor spoils the next call.
        """
        unread = target.with_name(f"{target.name}.unread")
        path = target if target.exists() and not unread.exists() else unread
        if self.again or not path.exists() or _mismatch(path, expected):
            path = unread
            self.download(url, path, expected)
        try:
            yield path
        except Damaged:
            path.unlink()
            raise
        path.replace(target)

    def download(self, url: str, target: Path, expected: Expected = ANYTHING) -> None:
        """Save `url` as `target`, going on from where an earlier call stopped."""
        target.parent.mkdir(parents=True, exist_ok=True)
        part = _Part(target)
        progress = partial(self.progress, f"Downloading {target.name.removesuffix('.unread')}")
        try:
            with self.client() as session:
                self._with_retries(partial(_attempt, session, url, part, expected, progress), part)
        except (CrmError, *_BAD_ADDRESS) as error:
            fault = type(error) if isinstance(error, CrmError) else CrmError
            raise fault(f"Cannot download {shown(url)}: {str(error).rstrip('.')}. {WAY_OUT}") from error
        if mismatch := _mismatch(part.path, expected):
            part.discard()
            raise Damaged(f"The download from {shown(url)} {mismatch}, so it was deleted. {WAY_OUT}")
        part.path.replace(target)
        part.discard()

    def _with_retries(self, attempt: Callable[[], None], part: "_Part") -> None:
        failures, furthest = 0, part.size
        while True:
            try:
                return attempt()
            except _BAD_ADDRESS:
                raise
            except (httpx.RequestError, SOCKSError, _Retry) as error:
                reason = str(error).rstrip(".") or type(error).__name__
                if part.size > furthest:
                    failures, furthest = 0, part.size
                if failures == len(self.back_off):
                    advice = "The same command goes on from there"
                    if not part.size:
                        advice = f"Try again later, or check the variables {SETTINGS}"
                    raise CrmError(f"{reason}. Gave up with {part.size:,} bytes. {advice}") from error
                wait = max(self.back_off[failures], error.wait if isinstance(error, _Retry) else 0)
                self.notify(f"Trying again in {wait:g} s: {reason}.")
                self.sleep(wait)
                failures += 1


class _Part:
    """The bytes so far, and beside them a note of which version of the file they belong to."""

    def __init__(self, target: Path) -> None:
        self.path = target.with_name(f"{target.name}.part")
        self.note = target.with_name(f"{target.name}.part.json")
        self.validator: str | None = None
        self.total: int | None = None
        with suppress(OSError, ValueError, TypeError):
            self.validator, self.total = json.loads(self.note.read_bytes())

    @property
    def size(self) -> int:
        """How many bytes there are to go on from. Bytes of an unknown version do not count."""
        return self.path.stat().st_size if self.path.exists() and (self.validator or self.total) else 0

    def begin(self, validator: str | None, total: int | None) -> None:
        self.path.write_bytes(b"")
        self.validator, self.total = validator, total
        write_text(self.note, json.dumps([validator, total]))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.note.unlink(missing_ok=True)


def _attempt(
    session: httpx.Client, url: str, part: _Part, expected: Expected, progress: Callable[..., None]
) -> None:
    """One request. It starts at `url` every time, since the address that this redirects to may expire."""
    done = part.size
    headers = {"Range": f"bytes={done}-"} if done else {}
    if done and part.validator:
        headers["If-Range"] = part.validator
    with session.stream("GET", url, headers=headers) as response:
        if response.status_code in (206, 416):
            if not _continues(response, part):
                part.discard()
                raise _Retry("the server's file does not continue the part that is here")
            if response.status_code == 416:
                return
        _check_status(response)
        chunks = response.iter_bytes()
        first = next(chunks, b"")
        if response.status_code != 206:
            if re.match(rb"(\xef\xbb\xbf)?\s*<", first):
                raise Damaged("the server sent a web page in place of the file. Check the address, or wait")
            validator, total = _version(response)
            if expected.size and total and total != expected.size:
                raise Damaged(f"the server offers {total:,} bytes where {expected.size:,} are expected")
            part.begin(validator, total)
            done = 0
        with part.path.open("ab") as file:
            for chunk in chain([first], chunks):
                done += file.write(chunk)
                file.flush()
                progress(done, part.total or expected.size)
    if part.total and done < part.total:
        raise _Retry("the connection ended early")


def _version(response: httpx.Response) -> tuple[str | None, int | None]:
    """The validator and length of a whole file. Neither describes our bytes if they came encoded."""
    headers = response.headers
    if headers.get("Content-Encoding", "identity") != "identity":
        return None, None
    tag, length = headers.get("ETag", "W/"), headers.get("Content-Length", "")
    validator = headers.get("Last-Modified") if tag.startswith("W/") else tag  # If-Range takes no weak tag
    return validator if validator and validator.isascii() else None, int(length) if length.isdigit() else None


def _continues(response: httpx.Response, part: _Part) -> bool:
    """Whether an answer to a Range request starts where the part ends, in the same version of the file."""
    span = re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+)", response.headers.get("Content-Range", ""))
    if not span or not part.size:
        return False
    start, total = int(span[1] or span[2]), int(span[2])
    same = _version(response)[0] in (None, part.validator) and part.total in (None, total)
    part.total = total
    return same and start == part.size


def _check_status(response: httpx.Response) -> None:
    if response.status_code in (200, 206):
        return
    who = "the proxy" if response.status_code == 407 else "the server"
    answer = f"{who} answered {response.status_code} {response.reason_phrase}".strip()
    if (message := _message_in(response)) and message not in answer:
        answer += f", saying {message!r}"
    expired = response.status_code == 403 and bool(response.history)
    if not (response.status_code in (408, 429) or response.is_server_error or expired):
        raise NotFound(answer) if response.status_code == 404 else CrmError(answer)
    if (wait := _wait_asked(response)) > LONGEST_WAIT:
        raise CrmError(f"{answer}. It asks to try again in {wait:,.0f} seconds")
    raise _Retry(answer, wait)


def _message_in(response: httpx.Response) -> str:
    """The server's own words for a refusal: in a header, in JSON or XML, as a page's title, or as text."""
    text = ""
    with suppress(httpx.HTTPError):
        text = next(response.iter_bytes(4096), b"").decode(errors="replace").strip()
    if found := re.search(
        r'(?is)"(?:message|error)"\s*:\s*"((?:\\.|[^"])*)|<(?:title|message)>(.*?)</', text
    ):
        text = found[1] or found[2] or ""
    text = response.headers.get("X-Error-Message", "" if text.startswith("<") else text)
    return " ".join(re.sub(r"\?\S+", "", text).split())[:200]  # it may repeat a secret in the address


def _wait_asked(response: httpx.Response) -> float:
    """In seconds, by `Retry-After`, or by a used-up limit in `RateLimit`: `"api";r=0;t=55`."""
    retry_after = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return int(retry_after)
    with suppress(ValueError, TypeError):
        return round((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    limits = [
        dict(re.findall(r"; *([rt])=(\d+)", one)) for one in response.headers.get("RateLimit", "").split(",")
    ]
    return max((int(limit.get("t", 0)) for limit in limits if limit.get("r") == "0"), default=0)


def _mismatch(path: Path, expected: Expected) -> str | None:
    size = path.stat().st_size
    if expected.size is not None and size != expected.size:
        return f"has {size:,} bytes where {expected.size:,} are expected"
    if expected.checksum and digest_of(path, expected.checksum[0]) != expected.checksum[1].lower():
        return f"does not have the listed {expected.checksum[0].upper()} checksum"
    return None
