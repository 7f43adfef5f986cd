"""Downloads files with pinned checksums from one base URL. Arguments: BASE NAME=SHA256..."""

from __future__ import annotations

import sys
from pathlib import Path

from programs.fetch.download import Download
from programs.fetch.network import mirrored, shown
from programs.protocol import ProgressMeter, write_result

_FOLDER = Path("files")


def main() -> None:
    base, *pins = sys.argv[1:]
    digests = {}
    for name, _, sha256 in (pin.partition("=") for pin in pins):
        target, meter = _FOLDER / name, ProgressMeter(None, "bytes")
        Download(f"{base}/{name}", target, {"sha256": sha256}, on_progress=meter.update_of).run()
        digests[str(target)] = sha256
    write_result({"file_name": str(_FOLDER), "fetched_from": shown(mirrored(base))}, (), digests)
