"""How long a download waits. The clock is simulated, and the server is real."""

import json
import socket
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from web import Server

from programs.fetch import hugging_face, retries
from programs.fetch.download import Download
from programs.fetch.retries import OutageLimit, Retries, requested_pause
from programs.protocol import Failure


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: 1 + sum(taken), time=time.time)
    monkeypatch.setattr(retries, "time", clock)
    monkeypatch.delenv("AXS_OFFLINE", raising=False)
    return taken


def after_progress_for(seconds, pauses):
    outage_limit = OutageLimit()
    outage_limit.note_progress()
    pauses.append(seconds)
    outage_limit.note_progress()
    return outage_limit


def test_a_host_that_was_never_reached_fails_in_seconds(pauses, tmp_path):
    with socket.socket() as deaf, pytest.raises(Failure, match="refused"):
        deaf.bind(("127.0.0.1", 0))
        Download(f"http://127.0.0.1:{deaf.getsockname()[1]}/a.bin", tmp_path / "a.bin").run()
    assert pauses == [0.4, 1.6, 6.4]


@pytest.mark.parametrize(("progress", "outage"), [(30, 300), (86_400, 3600)])
def test_an_outage_may_last_in_proportion_to_the_download(
    pauses, server, tmp_path, progress, outage
):
    server.faults["/a.bin"] = [502] * 100
    outage_limit = after_progress_for(progress, pauses)
    with pytest.raises(Failure, match="HTTP 502"):
        Download(f"{server.url}/a.bin", tmp_path / "a.bin", outage_limit=outage_limit).run()
    assert outage <= sum(pauses[1:]) < outage + 60


def test_bytes_that_arrive_raise_the_limit_and_end_an_outage(pauses, server, tmp_path):
    server.files["/a.bin"] = b"abcdef"
    server.faults["/a.bin"] = [("cut", 1), 500, 500, ("cut", 1), *[500] * 4]
    Download(f"{server.url}/a.bin", tmp_path / "a.bin").run()
    assert (tmp_path / "a.bin").read_bytes() == b"abcdef"
    assert pauses == [0.4, 1.6, 6.4, 0.4, 1.6, 6.4, 25.6, 60]


NOON = "Wed, 21 Oct 2015 12:00:00 GMT"


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (503, {"Retry-After": "120"}, 120),
        (429, {"Retry-After": "Wed, 21 Oct 2015 12:01:30 GMT", "Date": NOON}, 90),
        (503, {"Retry-After": "Wed Oct 21 12:00:05 2015", "Date": NOON}, 5),
        (503, {"Retry-After": NOON}, 0),
        (503, {"Retry-After": "soon"}, None),
        (429, {}, 15),
    ],
)
def test_retry_after_is_a_number_or_a_date(status, headers, seconds):
    assert requested_pause(status, headers) == seconds


def test_a_download_pauses_as_the_server_asks(pauses, server, tmp_path):
    server.files["/a.bin"], server.faults["/a.bin"] = b"abc", [("busy", 90), 429]
    Download(f"{server.url}/a.bin", tmp_path / "a.bin").run()
    assert pauses == [90, 15]


def test_requested_pauses_are_honoured_but_not_for_ever(pauses):
    attempts = Retries("a.bin", OutageLimit())
    with pytest.raises(Failure, match="pause of 7200 s"):
        attempts.wait("HTTP 429", 7200)
    with pytest.raises(Failure, match="HTTP 429"):
        while True:
            attempts.wait("HTTP 429", 120)
    assert pauses == [120] * 11


def test_the_hubs_listing_and_files_are_retried(pauses, server, tmp_path, monkeypatch):
    from huggingface_hub import constants, file_download

    template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    settings = {"ENDPOINT": server.url, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    for name, value in (
        settings | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": False}
    ).items():
        monkeypatch.setattr(constants, name, value)
    commit, listing, file = "1" * 40, "/api/models/lab/tiny/revision/main", "/config.json"
    metadata = file_download.HfFileMetadata(commit, "etag", server.url + file, 2, None)
    monkeypatch.setattr(file_download, "get_hf_file_metadata", lambda **_: metadata)
    model = {"id": "lab/tiny", "sha": commit, "siblings": [{"rfilename": "config.json", "size": 2}]}
    server.files |= {listing: json.dumps(model).encode(), file: b"{}"}
    server.faults |= {listing: [429, 503], file: [502]}
    assert (hugging_face._snapshot("lab/tiny", "main", False) / "config.json").read_text() == "{}"
    assert pauses == [15, 0.4, 0.4]


def test_each_host_of_a_redirect_is_reached_by_its_own_route(server, tmp_path, monkeypatch):
    with closing(Server()) as proxy, closing(Server()) as storage:
        server.faults["/a.bin"] = [("redirect", f"{storage.url}/a.bin")]
        proxy.files[f"{storage.url}/a.bin"] = b"abc"
        monkeypatch.delenv("AXS_OFFLINE", raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", server.url.removeprefix("http://"))
        Download(f"{server.url}/a.bin", tmp_path / "a.bin").run()
    assert (tmp_path / "a.bin").read_bytes() == b"abc"
    assert [len(each.requests) for each in (server, proxy, storage)] == [1, 1, 0]
