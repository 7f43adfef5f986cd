"""Lets an interrupted accuracy run resume from the rows that it had finished.

LoadGen cannot resume, and logs must never be spliced. So the run starts again, and the journal
supplies the finished responses. MLPerf forbids this, so a resumed run is marked not submittable.
"""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from programs.llm.system import OnTokens, Prompt, System
from programs.mlperf.run import JOURNAL_FILE
from programs.protocol import say

_SECONDS_BETWEEN_SYNCS = 10  # A machine crash loses this much work. A killed process loses none.


class Journaled:
    """Wraps a system, and records each of its responses in the journal.

    `conditions` is everything besides the prompts that affects the generated tokens.
    The system's `tallies` are saved and restored too, so that checks cover the earlier rows.
    """

    def __init__(
        self,
        system: System,
        prompts: list[Prompt],
        conditions: object,
        tallies: Counter[str] | None = None,
    ) -> None:
        self._tallies = Counter() if tallies is None else tallies
        self._system = system
        self._rows = {id(prompt): row for row, prompt in enumerate(prompts)}
        header = {"format": 1, "fingerprint": _fingerprint(conditions, prompts)}
        self.restored: dict[int, Sequence[int]] = {}
        self._synced_at = 0.0
        self._writing = threading.Lock()

        # Rewrite the journal, to drop a last line that was only partly written.
        draft = JOURNAL_FILE.with_suffix(".draft")
        self._file = draft.open("w", buffering=1)
        print(json.dumps(header), file=self._file)
        last_tallies = None
        for record in _read(header):
            print(json.dumps(record), file=self._file)
            self.restored[record["row"]] = array("i", record["tokens"])
            last_tallies = record.get("tallies")
        self._tallies.update(last_tallies)
        os.fsync(self._file.fileno())
        draft.replace(JOURNAL_FILE)
        if self.restored:
            say(f"resuming: {len(self.restored)} of {len(prompts)} rows were finished before")

    @property
    def generated_tokens(self) -> int:
        return self._system.generated_tokens

    @property
    def is_idle(self) -> bool:
        return self._system.is_idle

    def step(self) -> None:
        self._system.step()

    def submit(self, prompt: Prompt, on_first_token: OnTokens, on_finish: OnTokens) -> None:
        row = self._rows[id(prompt)]
        if tokens := list(self.restored.get(row, ())):
            on_first_token(tokens[:1])
            on_finish(tokens)
            return

        def record_and_finish(tokens: list[int]) -> None:
            with self._writing:
                record = {"row": row, "tokens": tokens, "tallies": self._tallies}
                self._file.write(json.dumps(record) + "\n")
            if time.monotonic() - self._synced_at > _SECONDS_BETWEEN_SYNCS:
                os.fsync(self._file.fileno())
                self._synced_at = time.monotonic()
            on_finish(tokens)

        self._system.submit(prompt, on_first_token, record_and_finish)


def _fingerprint(conditions: object, prompts: list[Prompt]) -> str:
    """The hash of the JSON of [conditions, every prompt's tokens], made one prompt at a time."""
    digest = hashlib.sha256(f"[{json.dumps(conditions)}, [".encode())
    for number, prompt in enumerate(prompts):
        digest.update(f"{', ' if number else ''}{json.dumps(prompt.tokens)}".encode())
    digest.update(b"]]")
    return digest.hexdigest()


def _read(header: dict[str, object]) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError, ValueError), JOURNAL_FILE.open("rb") as file:
        if json.loads(file.readline()) == header:
            yield from map(json.loads, file)
        else:
            say(
                "the journal is from another model, server, device or version, so the run starts "
                "over"
            )
