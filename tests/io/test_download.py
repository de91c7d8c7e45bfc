import gzip
import hashlib
import random
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from loopback import answer, cut_after, serving, stall_after

from crm.errors import CrmError, Damaged
from crm.io.download import Downloader, Expected

BODY = b"data" + random.Random(0).randbytes(9996)
OTHER = b"more" + random.Random(1).randbytes(9996)
PAGE = b"\n<!DOCTYPE html><html>Down for maintenance</html>"


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        server.body = BODY
        yield server


@pytest.fixture
def target(tmp_path):
    return tmp_path / "file"


def give_up_after(size, server, target):
    server.faults = [cut_after(size), answer(503), answer(503)]
    with pytest.raises(CrmError, match=f"503 Service Unavailable. Gave up with {size:,} bytes"):
        server.downloader().download(server.url, target)
    assert not target.exists()


def test_a_download_names_itself_reports_progress_and_leaves_one_file(server, target):
    reports = []
    expected = Expected(len(BODY), ("md5", hashlib.md5(BODY).hexdigest()))
    server.downloader(progress=lambda _, *sizes: reports.append(sizes)).download(server.url, target, expected)
    assert target.read_bytes() == BODY
    assert list(target.parent.iterdir()) == [target]
    assert reports[-1] == (10_000, 10_000)
    assert server.requests[0][1]["User-Agent"].startswith("crm/")


@pytest.mark.parametrize(
    "headers", [{"ETag": '"one"'}, {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}, {}]
)
def test_retries_go_on_for_as_long_as_they_get_further(server, target, headers):
    server.headers, server.faults = headers, [cut_after(2000)] * 4
    server.downloader().download(server.url, target)
    assert target.read_bytes() == BODY
    assert server.ranges_asked() == [None, "bytes=2000-", "bytes=4000-", "bytes=6000-", "bytes=8000-"]
    assert server.requests[-1][1]["If-Range"] == next(iter(headers.values()), None)


def test_a_later_call_resumes(server, target):
    give_up_after(3000, server, target)
    server.downloader().download(server.url, target)
    assert target.read_bytes() == BODY
    assert server.ranges_asked()[-1] == "bytes=3000-"


@pytest.mark.parametrize(
    ("before", "after", "body"),
    [({"ETag": '"one"'}, {"ETag": '"two"'}, OTHER), ({}, {}, OTHER[:7000]), ({}, {}, OTHER[:2000])],
    ids=["another tag", "another length", "shorter than the part"],
)
def test_a_file_that_changed_is_not_spliced(server, target, before, after, body):
    server.headers = before
    give_up_after(3000, server, target)
    server.headers, server.body = after, body
    server.downloader().download(server.url, target)
    assert target.read_bytes() == body


@pytest.mark.parametrize(("span", "tag"), [("2000-9999", '"one"'), ("3000-9999", '"two"')])
def test_a_range_from_the_wrong_place_or_version_is_refused(server, target, span, tag):
    wrong = answer(206, OTHER[3000:], {"Content-Range": f"bytes {span}/10000", "ETag": tag})
    server.faults = [cut_after(3000), wrong]
    server.downloader().download(server.url, target)
    assert target.read_bytes() == BODY


def test_a_server_that_ignores_ranges_starts_over(server, target):
    server.ranges, server.faults = False, [cut_after(3000)]
    server.downloader().download(server.url, target)
    assert target.read_bytes() == BODY


def test_a_server_that_never_gets_further_is_given_up(server, target):
    server.ranges, server.faults = False, [cut_after(3000)] * 10
    with pytest.raises(CrmError, match="Gave up with 3,000 bytes"):
        server.downloader().download(server.url, target)
    assert len(server.requests) == 3


def test_a_part_that_is_already_whole_is_accepted(server, target):
    give_up_after(3000, server, target)
    target.with_name("file.part").write_bytes(BODY)
    server.downloader().download(server.url, target)
    assert target.read_bytes() == BODY
    assert server.ranges_asked()[-1] == "bytes=10000-"


def test_each_retry_starts_from_the_original_address(server, target):
    server.routes = {"/start": answer(303, headers={"Location": "/signed"})}
    server.faults = [cut_after(3000), answer(403)]
    server.downloader().download(f"{server.url}/start", target)
    assert target.read_bytes() == BODY
    assert [path for path, _ in server.requests] == ["/start", "/signed"] * 3
    assert server.ranges_asked()[-1] == "bytes=3000-"


def test_silence_times_out(server, target):
    server.faults = [stall_after(3000)]
    server.downloader(timeout=0.3).download(server.url, target)
    assert target.read_bytes() == BODY


def test_waits_back_off_and_follow_retry_after(server, target):
    waits = []
    server.faults = [answer(500), answer(429, headers={"Retry-After": 7}), answer(502)]
    server.downloader(back_off=(1, 2, 4), sleep=waits.append).download(server.url, target)
    assert waits == [1, 7, 4]


def test_a_long_wait_is_left_to_the_user(server, target):
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    server.faults = [answer(429, headers={"Retry-After": tomorrow})]
    with pytest.raises(CrmError, match=r"429 Too Many Requests. It asks to try again in 86,\d+ seconds"):
        server.downloader().download(server.url, target)


def test_a_body_that_comes_encoded_is_decoded(server, target):
    server.faults = [answer(200, gzip.compress(BODY), {"Content-Encoding": "gzip"})]
    server.downloader().download(server.url, target)
    assert target.read_bytes() == BODY


@pytest.mark.parametrize(
    ("faults", "expected", "message"),
    [
        ([answer(404)], Expected(), "404 Not Found"),
        ([answer(200, PAGE)], Expected(), "sent a web page"),
        ([], Expected(9999), "offers 10,000 bytes where 9,999 are expected"),
        ([], Expected(10_000, ("md5", "0" * 32)), "does not have the listed MD5 checksum"),
    ],
)
def test_a_lasting_fault_is_not_retried_and_leaves_nothing(server, target, faults, expected, message):
    server.faults = faults
    with pytest.raises(CrmError, match=message) as caught:
        server.downloader().download(f"{server.url}/file?token=secret", target, expected)
    assert "secret" not in str(caught.value)
    assert len(server.requests) == 1
    assert list(target.parent.iterdir()) == []


@pytest.mark.parametrize("url", ["http://", "http://127.0.0.1:port/file"])
def test_a_malformed_address_gets_a_message(url, target):
    with pytest.raises(CrmError, match="Cannot download"):
        Downloader().download(url, target)


def test_a_download_that_proves_damaged_does_not_displace_a_good_one(server, target):
    with server.downloader().downloaded(server.url, target):
        assert not target.exists()
    server.body = OTHER
    with pytest.raises(Damaged), server.downloader(again=True).downloaded(server.url, target):
        raise Damaged
    with server.downloader().downloaded(server.url, target) as path:
        assert path.read_bytes() == BODY
    assert len(server.requests) == 2
    assert list(target.parent.iterdir()) == [target]


def test_a_download_outlives_a_failure_that_is_not_its_fault(server, target):
    with pytest.raises(KeyboardInterrupt), server.downloader().downloaded(server.url, target):
        raise KeyboardInterrupt
    with server.downloader().downloaded(server.url, target):
        pass
    assert target.read_bytes() == BODY
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b'{"status":"ERROR","code":403,"message":"Please sign the guestbook."}', {}),
        (b"<html><head><title>Please sign the\n guestbook.</title></head>", {}),
        (b"Please sign the guestbook.?token=secret", {}),
        (b"<html>", {"X-Error-Message": "Please sign the guestbook."}),
    ],
)
def test_a_refusal_gives_the_address_the_servers_words_and_a_way_out(server, target, body, headers):
    server.faults = [answer(403, body, headers)]
    with pytest.raises(CrmError) as caught:
        server.downloader().download(f"{server.url}/get?key=secret&persistentId=doi:1/A", target)
    assert str(caught.value) == (
        f"Cannot download {server.url}/get?persistentId=doi:1/A: the server answered 403 Forbidden, saying "
        "'Please sign the guestbook.'. You can also download the data in a browser, and give its file or "
        "folder to --from."
    )


def test_a_used_up_rate_limit_is_waited_for(server, target):
    waits = []
    limits = ['"pages";r=5;t=90, "resolvers";r=0;t=255', '"resolvers";r=7;t=200']
    server.faults = [answer(429, headers={"RateLimit": limit}) for limit in limits]
    server.downloader(sleep=waits.append).download(server.url, target)
    assert waits == [255, 0]


def by_environment(url, target):
    Downloader(back_off=()).download(url, target)
    return target.read_bytes()


@pytest.mark.parametrize("others", ["::1", "*.local, 10.0.0.0/8, <local>"])
def test_no_proxy_names_the_hosts_to_reach_directly(server, target, monkeypatch, others):
    monkeypatch.setenv("no_proxy", f"{others},127.0.0.1")
    assert (
        by_environment(f"{server.url}/a", target)
        == by_environment(f"http://localhost:{server.server_port}/b", target)
        == BODY
    )
    assert [path for path, _ in server.requests] == ["/a", f"http://localhost:{server.server_port}/b"]


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy(server, target, monkeypatch, scheme):
    server.socks = True
    monkeypatch.delenv("http_proxy")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("all_proxy", server.url.replace("http", scheme))
    assert by_environment(server.url, target) == BODY


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("https_proxy", "socks4://me:secret@127.0.0.1:{port}", "https_proxy.* cannot be used"),
        ("https_proxy", "me:secret@127.0.0.1:{closed}", "refused.*check the variables.*https_proxy"),
        ("https_proxy", "127.0.0.1:{port}", "407.*https_proxy"),
        ("SSL_CERT_FILE", "absent.pem", "SSL_CERT_FILE cannot be used"),
        ("SSL_CERT_FILE", __file__, "SSL_CERT_FILE cannot be used"),
    ],
)
def test_a_bad_setting_is_named(server, target, monkeypatch, name, value, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv(name, value.format(port=server.server_port, closed=closed.getsockname()[1]))
        with pytest.raises(CrmError, match=f"{message}.*--from") as caught:
            by_environment(server.url.replace("http", "https"), target)
    assert "secret" not in str(caught.value)
