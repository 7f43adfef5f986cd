"""`push` and `pull`, with a folder and with an S3 server on 127.0.0.1."""

import hashlib
import os
import random

import pytest
from support import write

LARGE = random.Random(0).randbytes(17 << 20)  # Two parts of an upload.
DIGEST = hashlib.sha256(LARGE).hexdigest()
SECRET = "a-secret-of-the-test-server"


@pytest.fixture(scope="module")
def s3_url():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(axs, there, s3_url):
    import boto3

    keys = {"aws_access_key_id": "test", "aws_secret_access_key": SECRET}
    for machine in (axs, there):
        machine.env |= {name.upper(): value for name, value in keys.items()}
        machine.env |= {"AWS_ENDPOINT_URL": s3_url, "AWS_EC2_METADATA_DISABLED": "true"}
        machine.env |= {"AXS_OFFLINE": ""}
    client = boto3.client("s3", endpoint_url=s3_url, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="team")
    return client


@pytest.fixture(params=["folder", "bucket"])
def url(request, axs):
    if request.param == "folder":
        return axs.home / "team"
    request.getfixturevalue("s3")
    return f"s3://team/{axs.home.name}"


def states(rows):
    return [row["state"] for row in rows]


def test_what_is_pushed_is_pulled_by_query_or_name(axs, there, make, url):
    download = make(content=LARGE)
    pushed = axs("push", "counted", url)
    assert states(pushed) == ["copied"] * 2
    assert states(axs("push", "counted", url)) == ["present"] * 2
    assert "none of the 2 entries" in there.fails("pull", "counted,size=1", url)
    assert states(there("pull", pushed[1]["name"], url, "--dependencies-")) == ["copied"]
    assert states(there("pull", "counted", url)) == ["copied", "present"]
    assert there.path(download).read_bytes() == LARGE
    assert there.states() == ["complete"] * 2


def test_an_interrupted_pull_leaves_no_entry_and_resumes(axs, there, make, url):
    download = make(content=LARGE)
    axs("push", download, url)
    assert "File too large" in there.with_file_limit(10 << 20).fails("pull", download, url)
    assert there.states() == []
    [partial] = there.work.glob(".incoming/*/text.bin")
    assert partial.stat().st_size == 10 << 20
    if not isinstance(url, str):  # What has come is not read again, so its loss is not felt.
        write(url / "blobs" / DIGEST, bytes(10 << 20) + LARGE[10 << 20 :])
    there("pull", download, url)
    assert there.path(download).read_bytes() == LARGE


def test_a_push_to_a_folder_checks_what_it_resumes(axs, make):
    download, blobs = make(content=LARGE), axs.home / "team/blobs"
    draft = blobs / f".{DIGEST}.{os.getuid()}.part"
    write(draft, b"not its beginning")
    assert "does not match its checksum" in axs.fails("push", download, "team")
    assert not list(axs.home.glob("team/entries/*"))
    write(draft, LARGE[:1000])
    axs("push", download, "team")
    assert (blobs / DIGEST).read_bytes() == LARGE and not list(blobs.glob(".*"))


def test_a_push_to_a_bucket_goes_on_with_its_upload(axs, make, s3):
    place = {"Bucket": "team", "Key": f"resumed/blobs/{DIGEST}"}
    upload = s3.create_multipart_upload(**place)["UploadId"]
    s3.upload_part(**place, UploadId=upload, PartNumber=1, Body=LARGE[: 16 << 20])
    s3.upload_part(**place, UploadId=upload, PartNumber=2, Body=b"a wrong part")
    axs("push", make(content=LARGE), "s3://team/resumed")
    assert s3.get_object(**place)["Body"].read() == LARGE
    assert "Uploads" not in s3.list_multipart_uploads(Bucket="team", Prefix="resumed")


def test_a_bad_place_is_refused_in_words(axs, make, s3):
    download = make()
    assert "NoSuchBucket" in axs.fails("push", download, "s3://nowhere")
    stderr = axs.fails("push", download, f"s3://me:{SECRET}@team", status=2)
    assert "holds credentials" in stderr and SECRET not in stderr
    for typo in ("s3:/team", "me@host:/team"):
        assert "a folder or s3://BUCKET" in axs.fails("push", download, typo, status=2)
    assert "AXS_OFFLINE is set" in axs.fails("pull", download, "s3://team", env={"AXS_OFFLINE": 1})
