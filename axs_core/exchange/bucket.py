"""An S3 bucket as a remote. boto3 finds the credentials and the endpoint, as the AWS tools do."""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from axs_core.errors import AxsError
from axs_core.exchange.remotes import BLOCK_BYTES, Meter, blocks_of, changed_in_transit

_PART_BYTES, _MAX_PARTS = 16 << 20, 10_000


class Bucket:
    def __init__(self, bucket: str, prefix: str) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise AxsError("S3 needs boto3", "Install it beside axs: pip install boto3") from None
        self._bucket, self._prefix = bucket, f"{prefix.strip('/')}/".lstrip("/")
        with self._translating_errors():
            # Every S3 server checks the MD5 that we send; not all know the newer checksums.
            config = Config(request_checksum_calculation="when_required")
            self._client = boto3.client("s3", config=config)

    def __str__(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}"

    def keys(self, prefix: str) -> list[str]:
        listed = self._list("list_objects_v2", "Contents", Prefix=self._prefix + prefix)
        return [item["Key"].removeprefix(self._prefix) for item in listed]

    def stamp(self, key: str) -> str | None:
        listed = self._list("list_objects_v2", "Contents", Prefix=self._prefix + key)
        return next((item["ETag"] for item in listed if item["Key"] == self._prefix + key), None)

    def read(self, key: str, start: int = 0) -> Iterator[bytes]:
        span = {"Range": f"bytes={start}-"} if start else {}
        with self._translating_errors():
            yield from self._client.get_object(**self._at(key), **span)["Body"].iter_chunks(
                BLOCK_BYTES
            )

    def write(self, key: str, content: bytes) -> None:
        with self._translating_errors():
            self._client.put_object(**self._at(key), Body=content, ContentMD5=_md5(content))

    def send(self, key: str, path: str, meter: Meter) -> None:
        size = os.path.getsize(path)
        if size > _PART_BYTES:
            with self._translating_errors():
                self._send_in_parts(key, path, size, meter)
            return
        content = b"".join(blocks_of(path))
        if not key.endswith(hashlib.sha256(content).hexdigest()):
            raise changed_in_transit(path)
        self.write(key, content)
        meter.advance(size)

    def _send_in_parts(self, key: str, path: str, size: int, meter: Meter) -> None:
        """boto3's own upload starts over after an interruption; this keeps the parts."""
        client, place = self._client, self._at(key)
        begun = self._list("list_multipart_uploads", "Uploads", Prefix=place["Key"])
        upload = place | {
            "UploadId": (begun or [client.create_multipart_upload(**place)])[0]["UploadId"]
        }
        sent = {
            part["PartNumber"]: part["ETag"] for part in self._list("list_parts", "Parts", **upload)
        }
        part_size = max(_PART_BYTES, -(-size // _MAX_PARTS))
        digest, parts = hashlib.sha256(), []
        for number, start in enumerate(range(0, size, part_size), 1):
            content = b"".join(blocks_of(path, start, part_size))
            digest.update(content)
            md5 = _md5(content)
            if sent.get(number, "").strip('"') != base64.b64decode(md5).hex():
                part = {"PartNumber": number, "Body": content, "ContentMD5": md5}
                sent[number] = client.upload_part(**upload, **part)["ETag"]
            parts.append({"PartNumber": number, "ETag": sent[number]})
            meter.advance(len(content))
        if not key.endswith(digest.hexdigest()):
            client.abort_multipart_upload(**upload)
            raise changed_in_transit(path)
        client.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _list(self, operation: str, field: str, **options: str) -> list[Any]:
        with self._translating_errors():
            pages = self._client.get_paginator(operation).paginate(
                **{"Bucket": self._bucket} | options
            )
            return [item for page in pages for item in page.get(field, ())]

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise AxsError(
                f"{self}: {error}",
                "Check the bucket, AWS_ENDPOINT_URL and your credentials. Then retry to resume.",
            ) from None


def _md5(content: bytes) -> str:
    return base64.b64encode(hashlib.md5(content, usedforsecurity=False).digest()).decode()
