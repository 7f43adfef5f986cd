"""`python -m axs_core.produce.scrub` copies its input to its output, without secrets or escapes.

A program pipes through it any log that it keeps for itself, such as that of a server.
"""

from __future__ import annotations

import signal
import sys

from axs_core.errors import plain
from axs_core.recipe.credentials import Scrubber


def main() -> None:
    # It ends when its input does, so that the last words of a server that is stopped are kept.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    scrub = Scrubber()
    with open(sys.stdin.fileno(), encoding="utf-8", errors="replace") as lines:
        for line in lines:
            sys.stdout.buffer.write(scrub(plain(line)).encode())
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
