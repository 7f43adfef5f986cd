"""Makes the results that one command needs: plans them all, and starts with the dependencies."""

from __future__ import annotations

from typing import Any

from axs_core.errors import NoAnswer
from axs_core.language.query import Query
from axs_core.produce import deep
from axs_core.produce.chain import producing
from axs_core.produce.classic.rule import run_rule
from axs_core.produce.needs import explaining_need
from axs_core.produce.planner import (
    Planner,
    adopted_before,
    carry_over_secrets_and_labels,
    remaking_of,
    search_for_need,
)
from axs_core.produce.policy import must_remake
from axs_core.produce.production import Production
from axs_core.produce.result import now
from axs_core.recipe.recipe import recipe_of
from axs_core.recipe.request import Request
from axs_core.resolve.exact_search import finished_at
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import tested_value
from axs_core.resolve.notices import (
    announce_answer,
    announce_near_misses,
    announce_outranked_recipe,
    no_answer,
)
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.resolver import find
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry


class Maker:
    """With `updating`, a stale or damaged entry counts as missing. `later` is for the Planner."""

    def __init__(self, updating: bool = False, later: list[Query] | None = None) -> None:
        self.updating = updating
        self._later = later
        self.made: dict[str, str] = {}  # The name of each new entry, by its directory.
        self._started = now()
        self._checked: dict[str, dict[str, Any]] = {}

    def ready(self, search: Search, quietly: bool = False) -> Entry | None:
        """Return the entry that answers the search, if it does not have to be made again."""
        inspection = Inspection()
        entry = find(search, inspection)
        if entry and not self._must_remake(entry, search, inspection):
            if not quietly:
                announce_answer(entry, search, inspection)
            return entry
        if not quietly:
            announce_near_misses(search)
        return None

    def obtain(self, search: Search) -> Entry:
        return self.ready(search) or self.make(search)

    def make(
        self, search: Search, extras: dict[str, Any] | None = None, fresh: bool = False
    ) -> Entry:
        """Make the entry that `ready` did not find. Raise NoAnswer if no rule produces one."""
        if self.updating and not fresh and (entry := self._update(search)):
            return entry
        if search.names_its_recipe and search.request:
            return self._produce(search, search.request, fresh)
        rules = search.rules()
        announce_outranked_recipe(rules)
        for rule in rules:
            if rule.advertiser.is_recipe:
                more = Query.parse([[key, value] for key, value in (extras or {}).items()])
                query = Query([*search.query, *more])
                search.request = Request(recipe_of(rule.advertiser), query, search.store)
                return self._produce(search, search.request, fresh)
            if entry := run_rule(search, rule, extras or {}, fresh):
                self.made[entry.directory] = str(entry.name)
                return entry
        raise no_answer(search.root, search.query, declined=rules)

    def production(self, request: Request) -> Production:
        """Plan the request, and raise before fetching anything if a part of it cannot be made."""
        planner = Planner(request.store, self.updating, self._checked, self._later)
        planner.visit_request(request)
        if request.store.reporter.strict:
            request.store.reporter.doubt(*planner.doubts)
        return Production(request, self, self._checked[planner.key_of(request)])

    def _produce(self, search: Search, request: Request, fresh: bool) -> Entry:
        entry, is_new = self.production(request).make(fresh)
        if is_new:
            self.made[entry.directory] = str(entry.name)
        if is_new and deep.current() is None:
            self._note_reuse(entry, request, fresh)
        for condition in request.query:  # The program may have filled in an unset parameter.
            key = condition.key
            is_open = key in request.values and key not in request.given
            if is_open and not condition.holds(value := tested_value(entry, key)):
                raise NoAnswer(
                    f"{entry.get_name()} was made, but has {key}={value} instead of {condition}",
                    f"Give a value for {key}.",
                )
        announce_answer(entry, search, Inspection())
        return entry

    def _note_reuse(self, entry: Entry, request: Request, fresh: bool) -> None:
        """Say what was reused, since `--fresh+` or a new label may suggest new measurements."""
        record, reporter = provenance_of(entry), entry.store.reporter
        if record is None or "deep" in record or not (fresh or request.labels):
            return
        reused = [
            str(need.get_name())
            for need in deep.measurements_behind(entry)
            if finished_at(need) < self._started
            and (fresh or not request.labels.keys() <= (need.get("label") or {}).keys())
        ]
        if fresh and record["dependencies"]:
            reporter.note("--fresh+ reused this result's dependencies; `axs why` lists them")
        if reused:
            reporter.note(
                f"{entry.get_name()} reuses the earlier measurement {', '.join(reused[:3])}"
                f"{' and others' if reused[3:] else ''}. Add --deep+ to measure again"
            )

    def _must_remake(self, entry: Entry, search: Search, inspection: Inspection) -> bool:
        is_new = entry.directory in self.made  # Making it again would not help.
        return not is_new and must_remake(entry, search, inspection, self.updating)

    def _update(self, search: Search) -> Entry | None:
        """Remake the answer's stale dependencies. Return None if it must be remade itself."""
        tried: set[str] = set()
        while entry := find(search, inspection := Inspection()):
            if not self._must_remake(entry, search, inspection):
                return entry
            if deep.is_too_old(entry):
                return None
            if search.request is None:
                return self.obtain(remaking_of(entry))
            carry_over_secrets_and_labels(entry, search.request)
            causes = inspection.causes(entry, search.query)
            pending = [cause for cause in causes if cause.name not in tried]
            if inspection.damage(entry) or not pending or causes[0].kind != "stale need":
                break
            if (need := search_for_need(search.request, pending[0])) is None:
                break  # The recipe's program will query this dependency, and update it then.
            if not tried:
                Planner(search.store, True, self._checked).visit(search)
            tried.add(role := pending[0].name)
            with (
                producing(search.store, search.request.key, str(search.request.query)),
                explaining_need(search.request.recipe.name, role),
            ):
                self.obtain(need)
        if search.request and (path := adopted_before(search, entry)):
            entry = Production(search.request, self).adopt(path)
            self.made[entry.directory] = str(entry.name)
            return entry
        return None
