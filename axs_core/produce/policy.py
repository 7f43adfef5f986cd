"""Decides whether a stale or damaged result is made again unasked, or refused."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field

from axs_core.errors import AxsError, Outdated
from axs_core.reporter import format_duration
from axs_core.resolve.acceptance import acceptances_of, are_refused
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import redacted
from axs_core.resolve.provenance import seconds_taken
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry

UPDATE_VARIABLE = "AXS_UPDATING"  # Set for programs that `update` runs, so their queries update.
MAX_SECONDS_UNASKED = 600


@dataclass(frozen=True)
class Remake:
    """A result that cannot answer as it is."""

    name: str
    query: str
    state: str
    reason: str
    seconds: float
    is_certain: bool  # Otherwise it is current again if its dependencies come out the same.
    is_acceptable: bool
    is_automatic: bool  # Its recipe has `auto_update`.
    obstacle: str  # Why only `update` may make it again, however quick that is.

    @classmethod
    def of(cls, entry: Entry, search: Search, inspection: Inspection) -> Remake:
        state, reason = inspection.state(entry, search.asked(entry))
        causes = [] if state == "damaged" else inspection.causes(entry, search.asked(entry))
        if causes and causes[0].kind == "unreadable":
            raise AxsError(causes[0].reason)
        obstacle = ""
        if inspection.change_to_adopted(entry):
            obstacle = "Its files were adopted, so axs cannot restore them"
        elif are_refused() and acceptances_of(entry):
            obstacle = "It was accepted, which is not enough here"
        return cls(
            name=str(entry.name),
            query=str(redacted(search.request.query if search.request else search.query)),
            state=state,
            reason=str(reason),
            seconds=seconds_taken(entry),
            is_certain=not causes or causes[0].kind != "stale need",
            is_acceptable=bool(causes) and all(cause.state for cause in causes),
            is_automatic=bool(search.request and search.request.recipe.spec["auto_update"]),
            obstacle=obstacle,
        )

    def __str__(self) -> str:
        return f"{self.name} is {self.state}: {self.reason}"

    def refusal(self, why: str, query: str = "") -> Outdated:
        """`query` is what the user asked for, if this result is only a dependency of that."""
        hint = f"To make it again: axs update {shlex.quote(query or self.query)}"
        if self.is_acceptable:
            hint += f"\nIf the change does not matter: axs accept {shlex.quote(self.query)}"
        return Outdated(f"{self}. {why}", hint)


@dataclass
class Allowance:
    """What one command may make again without being asked to: a few minutes of work in all."""

    is_unlimited: bool
    is_strict: bool
    _admitted: dict[str, Remake] = field(default_factory=dict)

    def admit(self, remakes: list[Remake], query: str = "") -> None:
        """Raise unless all of these may be made again, on top of those already admitted."""
        remakes = [remake for remake in remakes if not remake.is_automatic]
        if self.is_unlimited or not remakes:
            return
        if self.is_strict:
            raise remakes[0].refusal("Strict mode makes nothing again", query)
        if blocked := next((remake for remake in remakes if remake.obstacle), None):
            raise blocked.refusal(blocked.obstacle, query)
        certain = [remake for remake in remakes if remake.is_certain]
        total = self._admitted | {remake.name: remake for remake in certain}
        seconds = sum(remake.seconds for remake in total.values())
        if certain and seconds >= MAX_SECONDS_UNASKED:
            what = f"The {len(total)} results to make again" if len(total) > 1 else "It"
            why = f"{what} took {format_duration(seconds)}, which is too long to repeat unasked"
            raise max(certain, key=lambda remake: remake.seconds).refusal(why, query)
        self._admitted = total
