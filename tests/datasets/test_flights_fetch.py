"""`crm fetch-data` against a loopback server, and when it is interrupted, starved of disk or killed."""

import bz2
import hashlib
import json
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import pytest
from flight_tables import flight, random_flights, snapshot, stored, table, zipped
from loopback import answer, serving, stall_after

from crm.datasets import store
from crm.datasets.flights.dataverse import FILES
from crm.datasets.flights.fetch import fetch_airline
from crm.datasets.flights.sources import Airline
from crm.errors import CrmError

ARCHIVE = bz2.compress(table(random_flights(500)))


def listing(digest):
    file = {
        "filename": "2007.csv.bz2",
        "filesize": len(ARCHIVE),
        "checksum": {"type": "MD5", "value": digest},
    }
    return answer(200, json.dumps({"data": [{"dataFile": file}]}).encode())


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """It stands in for Dataverse too."""
    with serving(monkeypatch) as server:
        server.body = ARCHIVE
        server.routes = {
            "/api/datasets/": listing(hashlib.md5(ARCHIVE).hexdigest()),
            "/api/access/": answer(303, headers={"Location": "/signed"}),
        }
        yield server


@pytest.fixture
def earlier(crm):
    """The files of a year that was converted before."""
    Path("earlier.csv").write_bytes(table([flight()]))
    crm("fetch-data", "--from", "earlier.csv")
    return snapshot()


def start(*arguments, setup="pass"):
    """The command as a process of its own, which hears Ctrl-C even if the tests run in the background."""
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f"{listen}\n{setup}\nfrom crm.cli.main import main; main()"
    command = [sys.executable, "-B", "-c", code, "fetch-data", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def modules_after(code):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1]
    return set(modules.split())


def official(server, year=None, force=False):
    request = store.Request(Path("data"), year, force=force, downloader=server.downloader())
    return "\n".join(fetch_airline(request))


def flights_stored():
    return sum(map(len, stored().values()))


def test_the_official_download_is_checked_kept_and_not_repeated(crm, server):
    assert "Its size and MD5 checksum are those that Dataverse lists." in official(server)
    assert server.requests[1][0].endswith("datafile/:persistentId?persistentId=doi:10.7910/DVN/HG7NV7/2BHLWK")
    assert Path("data/airline/downloads/2007.csv.bz2").read_bytes() == ARCHIVE
    assert Airline(airports="all").open(Path("data")).description == "US flights, February and March 2007"
    assert "already holds 500 flights" in crm("fetch-data", "airline").stdout
    assert len(server.requests) == 3


@pytest.mark.parametrize("reply", [answer(500), answer(200, b"<html>"), answer(200, b'{"data": [1]}')])
def test_without_a_listing_only_the_size_is_checked(crm, server, reply):
    server.routes["/api/datasets/"] = reply
    with pytest.raises(CrmError, match="where 12,652,442 are expected"):
        official(server, 1987)
    files = {"a.csv": table([flight(Year=1987)]), "padding": b""}
    files["padding"] = bytes(FILES[1987][1] - len(zipped(files, zipfile.ZIP_STORED)))
    server.body = zipped(files, zipfile.ZIP_STORED)
    assert "no checksum could be had" in official(server, 1987)


def test_a_wrong_checksum_stops_the_official_download_only(crm, server):
    server.routes["/api/datasets/"] = listing("0" * 32)
    with pytest.raises(CrmError, match="does not have the listed MD5 checksum"):
        official(server)
    assert not stored()
    assert crm("fetch-data", "--from", f"{server.url}/2007.csv.bz2").exit_code == 0


def test_a_call_without_from_keeps_what_the_user_converted(crm, server, earlier):
    assert crm("fetch-data", "airline").stdout == (
        f"data/airline/2007 already holds 1 flight of January 2007, converted from {Path.cwd()}/earlier.csv. "
        "Use --force to replace it.\n"
    )
    assert not server.requests
    assert "This replaced 1 flight" in official(server, force=True)


def test_an_address_is_downloaded_once_and_its_secrets_are_not_stored(crm, server):
    url = f"{server.url}/latest?token=secret"
    assert "kept 500 flights" in crm("fetch-data", "--from", url).stdout
    assert "already holds" in crm("fetch-data", "--from", url).stdout
    assert len(server.requests) == 1
    assert "secret" not in Path("data/airline/2007/manifest.json").read_text()


@pytest.mark.parametrize(
    ("body", "message"),
    [(b"<html>Sorry</html>", "web page"), (ARCHIVE[:-50], "cut off"), (b'{"status":"ERROR"}', "ERROR")],
    ids=["page", "cut off", "JSON"],
)
def test_a_bad_download_spoils_neither_earlier_data_nor_the_next_call(crm, server, earlier, body, message):
    server.faults = [answer(200, body)]
    result = crm("fetch-data", "--from", server.url)
    assert result.exit_code == 1
    assert message in result.stderr
    assert snapshot() == earlier
    assert not list(Path("data/airline/downloads").iterdir())
    assert "kept 500 flights" in crm("fetch-data", "--from", server.url).stdout


def test_ctrl_c_in_a_download_leaves_a_part_to_resume(crm, server, earlier):
    server.faults = [stall_after(1000)]
    process = start("--from", server.url)
    while process.poll() is None and not any(path.stat().st_size for path in Path().rglob("[!.]*.part")):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].endswith("Interrupted. What was stored before is unchanged.\n")
    assert process.returncode == 130
    assert snapshot() == earlier
    assert "kept 500 flights" in crm("fetch-data", "--from", server.url).stdout
    assert server.ranges_asked() == [None, "bytes=1000-"]


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_a_signal_in_a_conversion_leaves_earlier_data(crm, server, earlier, signal_name):
    code = f"""
import os, signal
from pathlib import Path
from crm.datasets.flights.fetch import Request, fetch_airline
signal.signal(signal.SIGINT, signal.default_int_handler)
def stop(task, done, total):
    if task.startswith("Reading") and done == total:
        os.kill(os.getpid(), signal.{signal_name})
fetch_airline(Request(Path("data"), location="{server.url}", progress=stop))
"""
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True).returncode
        == -signal.Signals[signal_name]
    )
    assert snapshot("data/airline/2007") == earlier
    assert Path("data/airline/.staging").exists() == (signal_name == "SIGKILL")
    assert "kept 500 flights" in crm("fetch-data", "--from", server.url).stdout
    assert not Path("data/airline/.staging").exists()


@pytest.mark.parametrize("rows", [0, 500, 1], ids=["download", "scratch", "parquet"])
def test_a_full_disk_gets_one_message(server, earlier, rows):
    Path("new.csv").write_bytes(table(random_flights(rows)))
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    process = start("--from", "new.csv" if rows else server.url, setup=setup)
    errors = process.communicate()[1]
    assert errors.splitlines()[-1].startswith("Error: Cannot write to data/airline: File too large.")
    assert "Traceback" not in errors
    assert process.returncode == 1
    assert snapshot() == earlier


def test_a_swap_that_was_killed_halfway_is_undone(earlier):
    Path("data/airline/.replaced").mkdir()
    Path("data/airline/2007").rename("data/airline/.replaced/2007")
    assert list(Airline(airports="all").open(Path("data")).streams) == ["ATL"]
    assert snapshot() == earlier


def test_a_second_writer_waits(tmp_path):
    events, waiting = [], threading.Event()

    def second():
        with store.locked(tmp_path, lambda _: waiting.set()):
            events.append("second")

    with store.locked(tmp_path):
        thread = threading.Thread(target=second)
        thread.start()
        assert waiting.wait(60)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]


def test_the_users_own_files_are_not_replaced(crm):
    Path("data/airline/2007").mkdir(parents=True)
    Path("data/airline/2007/2007.csv.bz2").write_bytes(ARCHIVE)
    before = snapshot()
    assert "which crm did not write" in crm("fetch-data", "--from", "data/airline/2007").stderr
    assert snapshot() == before


def test_a_newer_format_is_replaced_only_by_force(crm, server, earlier):
    Path("data/airline/2007/manifest.json").write_text('{"format": 2}')
    for options in ([], ["--from", server.url]):
        assert (
            "is in format 2, and this release of crm reads format 1"
            in crm("fetch-data", "airline", *options).stderr
        )
    assert flights_stored() == 1
    official(server, force=True)
    assert flights_stored() == 500


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "from crm.cli.main import app; app(['fetch-data', '--help'], standalone_mode=False)",
            "numpy",
        ),
        ("import crm.datasets.flights.sources", ""),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(code, heavy):
    assert not modules_after(code) & {"httpx", "pandas", "pyarrow", *heavy.split()}
