"""Lets an accuracy run that was cut short go on from the rows that it had finished.

LoadGen cannot resume, and logs must never be spliced. So the run starts afresh, and the journal
answers the finished rows at once. The rules forbid that in a submission, so such a run is marked.
"""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
from collections import Counter
from typing import Any

from programs.llm.system import OnTokens, Prompt, System
from programs.mlperf.run import JOURNAL_FILE
from programs.protocol import say

_SECONDS_BETWEEN_SYNCS = 10  # A killed process loses no row; a machine that dies loses this much.


class Journaled:
    """A system that remembers each response. `conditions` is all else that decides the tokens.

    The system's `tallies` are kept and restored too, so that checks cover the earlier rows.
    """

    def __init__(
        self,
        system: System,
        prompts: list[Prompt],
        conditions: Any,
        tallies: Counter[str] | None = None,
    ) -> None:
        self._tallies = Counter() if tallies is None else tallies
        self._system = system
        self._rows = {id(prompt): row for row, prompt in enumerate(prompts)}
        described = json.dumps([conditions, [prompt.tokens for prompt in prompts]])
        header = {"format": 1, "fingerprint": hashlib.sha256(described.encode()).hexdigest()}
        records = _read(header)
        self.recalled = {record["row"]: record["tokens"] for record in records}
        self._tallies.update(records[-1].get("tallies") if records else None)
        if self.recalled:
            say(f"resuming: {len(self.recalled)} of {len(prompts)} rows were finished before")

        # Written anew, which drops a line that the kill cut in two.
        draft = JOURNAL_FILE.with_suffix(".draft")
        self._file = draft.open("w", buffering=1)
        self._synced_at = 0.0
        self._writing = threading.Lock()
        for record in [header, *records]:
            print(json.dumps(record), file=self._file)
        os.fsync(self._file.fileno())
        draft.replace(JOURNAL_FILE)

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
        if tokens := self.recalled.get(row):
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


def _read(header: dict[str, Any]) -> list[dict[str, Any]]:
    if not JOURNAL_FILE.is_file():
        return []
    records = []
    for line in JOURNAL_FILE.read_bytes().splitlines():
        try:
            records.append(json.loads(line))
        except ValueError:
            break
    if records[:1] != [header]:
        say("the journal is from another model, server, device or version, so the run starts over")
        return []
    return records[1:]
