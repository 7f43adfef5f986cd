import hashlib
import random

import pytest
from support import wait_until, write
from web import Server

DATA = random.Random(0).randbytes(3_000_000)
SHA256, MD5 = hashlib.sha256(DATA).hexdigest(), hashlib.md5(DATA).hexdigest()


@pytest.fixture
def query(server):
    server.files["/data.bin"] = DATA
    return f"downloaded,url={server.url}/data.bin"


def ranges(server):
    return [headers.get("Range") for headers in server.headers_for("/data.bin")]


def test_a_download_is_checked_and_made_once(axs, server, query):
    path = axs.path(f"{query},sha256={SHA256.upper()}")
    assert (path.name, path.read_bytes()) == ("data.bin", DATA)
    assert axs.get(f"{query},sha256={SHA256.upper()}", "md5") == MD5
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("checksum", f"has md5 {MD5}, not"),
        (404, "HTTP 404"),
        ("empty", "is empty"),
        ("page", "web page"),
    ],
)
def test_a_bad_download_fails_and_is_not_cached(axs, server, query, fault, complaint):
    if fault == "checksum":
        query += ",md5=" + "0" * 32
    server.faults["/data.bin"] = [404] * (fault == 404)
    server.files["/data.bin"] = b"" if fault == "empty" else DATA
    server.content_type = "text/html" if fault == "page" else server.content_type
    assert complaint in axs.fails("byquery", query)
    assert axs.probe(query) is None
    assert not list(axs.work.rglob("*data.bin"))


def test_a_file_whose_end_is_not_marked_needs_a_checksum(axs, server, query):
    server.faults["/data.bin"] = [("no length", 1000), "no length"]
    assert "sha256" in axs.fails("byquery", query)
    assert axs.path(f"{query},md5={MD5}").read_bytes() == DATA


def test_cuts_and_passing_errors_are_survived(axs, server, query):
    server.faults["/data.bin"] = [("cut", 1000), 503, ("cut", 2000)]
    assert axs.path(query).read_bytes() == DATA
    assert ranges(server) == [None, "bytes=1000-", "bytes=1000-", "bytes=3000-"]


def test_a_server_without_ranges_starts_again(axs, server, query):
    server.serves_ranges = False
    server.faults["/data.bin"] = [("cut", 1000)]
    assert axs.path(query).read_bytes() == DATA


def test_retries_are_bounded(axs, server, query):
    server.faults["/data.bin"] = [500] * 50
    assert "could not download" in axs.fails("byquery", query)
    assert len(server.requests) == 4


def test_a_stall_times_out_and_resumes(axs, server, query):
    server.faults["/data.bin"] = [("stall", 1000)]
    assert axs.path(query, env={"AXS_DOWNLOAD_TIMEOUT": 1}).read_bytes() == DATA


@pytest.mark.parametrize("changes", [False, True])
def test_a_killed_download_resumes_unless_the_file_has_changed(axs, server, query, changes):
    server.faults["/data.bin"] = [("stall", 2_000_000)]
    with axs.start("byquery", query) as child:
        wait_until(lambda: any(p.stat().st_size > 10**6 for p in axs.work.rglob("*.part")))
        child.terminate()
    server.files["/data.bin"] = DATA[::-1] if changes else DATA
    assert axs.path(query).read_bytes() == server.files["/data.bin"]
    assert int(ranges(server)[1].strip("bytes=-")) > 10**6


def test_a_deleted_or_cut_file_is_fetched_again(axs, query):
    axs.path(query).unlink()
    axs.path(query).write_bytes(b"cut")
    assert axs.path(query).read_bytes() == DATA


def test_credentials_reach_their_host_and_nothing_else(axs, server):
    other = Server()
    other.files["/data.bin"] = DATA
    server.faults["/start.bin"] = [("redirect", f"{other.url}/data.bin")]
    url = server.url.replace("//", "//ada:hunter2@") + "/start.bin?v=1&token=sesame"
    done = axs.run("byquery", f"downloaded,url={url}")
    other.close()
    assert server.requests[0][1]["Authorization"].startswith("Basic ")
    assert server.requests[0][1]["target"] == "/start.bin?v=1&token=sesame"
    assert "Authorization" not in other.requests[0][1]
    stored = b"".join(p.read_bytes() for p in axs.work.rglob("*") if p.is_file())
    for secret in (b"hunter2", b"sesame"):
        assert secret not in stored + done.stderr.encode()
    assert axs.probe(f"downloaded,url={url.replace('hunter2', 'changed')}")
    assert axs.probe(f"downloaded,url={server.url}/start.bin?v=1") is None


def test_offline_forbids_the_network_and_a_file_mirror_does_not_change_identity(axs, server, query):
    offline = {"AXS_OFFLINE": 1}
    assert "AXS_OFFLINE is set" in axs.fails("byquery", query, env=offline)
    write(axs.home / "my mirror/data.bin", DATA)
    mirror = {"AXS_MIRRORS": f"{server.url}={(axs.home / 'my mirror').as_uri()}"}
    assert axs.path(query, env=offline | mirror) == axs.path(query)
    assert not server.requests


def test_a_proxy_is_used(axs, server):
    server.files["http://127.0.0.1:9/data.bin"] = DATA
    env = {"http_proxy": server.url, "no_proxy": "", "NO_PROXY": ""}
    assert axs.path("downloaded,url=http://127.0.0.1:9/data.bin", env=env).read_bytes() == DATA


def test_a_file_cannot_take_the_place_of_an_entrys_own(axs, server):
    server.files["/code_axs.py"] = b"raise SystemExit(9)"
    assert axs.path(f"downloaded,url={server.url}/code_axs.py").parent.name == "file"


def test_a_changed_local_source_makes_its_copy_stale_and_a_lost_one_does_not(axs):
    source = write(axs.home / "text.txt", "one")
    query = f"downloaded,url={source.as_uri()}"
    axs.name(query)
    source.write_text("two")
    assert "text.txt, has changed" in axs.run("byquery", query).stderr
    source.unlink()
    assert axs.path(query).read_text() == "two"
