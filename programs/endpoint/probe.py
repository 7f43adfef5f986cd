"""`probe container` and `probe vllm_config` print the inputs that can change under one query."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

from programs.endpoint.containers import find_image
from programs.endpoint.vllm_settings import settings_of
from programs.protocol import read_request_to_check


def main() -> None:
    request = read_request_to_check()
    if sys.argv[1] == "container":
        print(find_image(request).digest)
    elif file := settings_of(request["vllm_args"]).config:
        print(f"sha256:{hashlib.sha256(Path(file).read_bytes()).hexdigest()}")
