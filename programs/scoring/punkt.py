"""Downloads NLTK's sentence data into a folder that NLTK can read. Arguments: URL SHA256

Scoring waits for this, and can give most figures without it. So unlike other downloads, it gives
up at the first failure, or after a few seconds of silence.
"""

from __future__ import annotations

import signal
import sys
from pathlib import Path

from programs.fetch.download import Download
from programs.fetch.network import mirrored, shown
from programs.fetch.retries import OutageLimit
from programs.protocol import Failure, write_result

_FOLDER = Path("nltk_data")
_SECONDS_OF_SILENCE = 6


def main() -> None:
    url, sha256 = sys.argv[1:]
    source, target = shown(mirrored(url)), _FOLDER / "tokenizers/punkt_tab.zip"

    def give_up(*_: object) -> None:
        raise Failure(f"could not download {source}: it sent nothing for {_SECONDS_OF_SILENCE} s.")

    def keep_waiting(*_: object) -> None:
        signal.alarm(_SECONDS_OF_SILENCE)

    signal.signal(signal.SIGALRM, give_up)
    keep_waiting()
    outage_limit = OutageLimit()
    outage_limit.seconds = 0
    Download(
        url, target, {"sha256": sha256}, on_progress=keep_waiting, outage_limit=outage_limit
    ).run()
    signal.alarm(0)
    write_result({"file_name": str(_FOLDER), "fetched_from": source}, (), {str(target): sha256})
