"""Works out what a query would make, without making or fetching anything.

Every production starts with a plan, because planning raises every error that can be found early.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TypedDict, Unpack

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.language.query import Condition, Query
from axs_core.produce import deep
from axs_core.produce.chain import MAX_DEPTH, Link, refuse_cycle
from axs_core.produce.interpreter import environment_query, find_interpreter
from axs_core.produce.invocation import Invocation
from axs_core.produce.later import fetches, partial_request
from axs_core.produce.needs import explaining_need
from axs_core.produce.policy import Remake
from axs_core.recipe.fingerprints import code_fingerprint
from axs_core.recipe.needs import UNKNOWN, Need, Needs
from axs_core.recipe.request import Earlier, Request, refuse_streams
from axs_core.resolve.acceptance import on_behalf_of
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import matches, redacted
from axs_core.resolve.notices import announce_outranked_recipe, no_answer, state_warnings
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.resolver import check_filter
from axs_core.resolve.search import Search, search_for
from axs_core.resolve.services import refuse_label_of_another_state
from axs_core.resolve.staleness import Cause
from axs_core.resolve.value_tests import without_value_tests
from axs_core.store.entry import Entry
from axs_core.store.store import Store


class Details(TypedDict, total=False):
    entry: str  # If it is cached.
    warning: str
    path: str  # If it is given.
    recipe: str | None  # The rest are for what is to be made.
    parameters: dict[str, object]
    settings: list[str]
    download_size: int | None
    needs: dict[str, Node]
    replaces: str
    reason: str
    is_certain: bool


class Node(Details):
    query: str | None
    state: str  # One of cached, given, to make, repeated and unknown.


class Planner:
    """`checked` collects the input of each request's check. Requests already in it are skipped.

    If `later` is given, it collects the queries that the checks announce, which are planned too.
    """

    def __init__(
        self,
        store: Store,
        checked: dict[str, dict[str, object]],
        later: list[Query] | None = None,
    ) -> None:
        self._store = store
        self._checked = checked
        self._later = later
        self._inspection = Inspection()
        self._chain: list[Link] = []
        self._requirements: list[set[str]] = []  # One set for each environment to be built.
        self._has_classic_rule = False
        self._shown: set[str] = set()  # The warnings of checks, each of which is shown once.
        self.warnings: list[str] = []  # Warnings about the cached entries that would be used.
        self.remakes: list[Remake] = []  # The stale and damaged results that would be replaced.

    @staticmethod
    def key_of(request: Request) -> str:
        return repr([request.recipe.name, request.stored_values, request.labels])

    def visit(self, search: Search) -> tuple[Node, Entry | None]:
        """Return the plan, and the existing entry that would be used. This trusts the index."""
        if UNKNOWN in str(search.query):
            self._check_partly_known(search.query)
            return _node(search.query, "unknown"), None
        inspection, search = self._inspection, deep.labelled(search)
        entry = inspection.answer(search)
        if entry is None and not search.rules() and not search.names_its_recipe:
            entry = inspection.answer(search, thorough=True)
        entry = None if entry and deep.is_too_old(entry) else entry
        if entry is None:
            return self._visit_missing(search)
        check_filter(search, entry)
        if inspection.is_current(entry, search.asked(entry)):
            state, reason = inspection.state(entry, search.asked(entry))
            self.warnings += state_warnings(entry, state, reason)
            details = Details(entry=str(entry.name))
            if reason:
                details["warning"] = f"it is {state}: {reason}"
            shown = search.request.query if search.request else search.query
            return _node(shown, "cached", **details), entry
        if search.request is None:
            return self.visit(remaking_of(entry))

        self.remakes.append(remake := Remake.of(entry, search, inspection))
        if path := adopted_before(entry):
            how: Details = {"recipe": "adopting again", "settings": [path], "download_size": 0}
            return _node(search.request.query, "to make", **how), None
        request = replacing(entry, without_value_tests(search)[0].request or search.request)
        causes = inspection.causes(entry, search.asked(entry))
        node = self.visit_request(request, causes)
        if node["state"] == "to make":
            node |= {
                "replaces": remake.name,
                "reason": remake.reason,
                "is_certain": remake.is_certain,
            }
        return node, None

    def _visit_missing(self, search: Search) -> tuple[Node, Entry | None]:
        if search.request is None:
            return self._visit_classic_rule(search), None
        plain, tests = without_value_tests(search)
        return self.visit(plain) if tests else (self.visit_request(search.request), None)

    def visit_request(self, request: Request, causes: list[Cause] | None = None) -> Node:
        recipe, key = request.recipe, self.key_of(request)
        refuse_cycle(self._chain, key, str(request.query))
        request.refuse_if_unmakeable()
        refuse_label_of_another_state(request)
        if key in self._checked:
            return _node(request.query, "repeated", recipe=recipe.name)
        code_fingerprint(recipe, self._store)  # This raises if a source file is missing.
        for name in recipe.spec["parents"]:
            if self._store.find_entry(name) is None:
                raise AxsError(f"{recipe.name} names the parent {name}, but there is no such entry")

        needs = Needs(request)
        self._chain.append((key, str(request.query)))
        try:
            with deep.making(request), on_behalf_of(recipe):
                nodes = self._visit_python(recipe.spec["requirements"]) | self._visit_needs(needs)
            with on_behalf_of(recipe):
                for cause in causes or ():  # For example, the runs that a submission queried.
                    if cause.name not in nodes and (need := search_for_need(request, cause)):
                        nodes[cause.name] = self.visit(need)[0]
            invocation = Invocation(needs)
            self._checked[key] = data = needs.request_data()
            settings, later = invocation.check(data | {"__awaits_environment": "python" in nodes})
            settings = [line for line in settings if line not in self._shown]
            for line in settings:
                if line.startswith("warning: "):
                    self._shown.add(line)
                    self._store.reporter.warn(line.removeprefix("warning: "))
            if self._later is not None:
                self._later += later
                nodes |= invocation.scrubber().in_values(self._visit_later(recipe.name, later))
        finally:
            self._chain.pop()

        return _node(
            request.query,
            "to make",
            recipe=recipe.name,
            parameters={k: v for k, v in request.stored_values.items() if v is not None},
            settings=settings,
            download_size=recipe.spec["download_size"] or (None if fetches(recipe) else 0),
            needs=nodes,
        )

    def _visit_needs(self, needs: Needs) -> dict[str, Node]:
        recipe, nodes = needs.request.recipe, {}
        for wave in needs.waves():
            for name, query in wave.items():
                try:
                    with explaining_need(recipe.name, name):
                        search = Search(self._store.work_collection(), query)
                        nodes[name], entry = self.visit(search)
                except AxsError as error:
                    error.message = needs.blame(name) + error.message
                    raise
                needs.met[name] = need = Need(entry)
                if entry and entry.is_yaml and not os.path.exists(need.path):
                    raise AxsError(f"{recipe.name} needs {name}, but {need.path} is missing")
        needs.refuse_relative_paths()
        for name, path in needs.own_paths.items():
            if not os.path.exists(path):
                hint = f'Correct the path, or write {name}: {{query: "..."}} to have it fetched.'
                blame = needs.blame(name)
                message = f"{blame}{recipe.name} needs {name}, but {path} is missing"
                raise UsageError(message, hint if blame else "")
            refuse_streams(name, path)
        given = {name: need for name, need in needs.met.items() if need and name not in nodes}
        return nodes | {name: _node(None, "given", path=need.path) for name, need in given.items()}

    def _visit_later(self, recipe: str, queries: list[Query]) -> dict[str, Node]:
        nodes = {}
        for number, query in enumerate(queries, 1):
            search = Search(self._store.work_collection(), query)
            with explaining_need(recipe, "another result later"):
                if partial := partial_request(search):
                    python = self._visit_python(partial.recipe.spec["requirements"])
                    nodes[f"later {number}"] = _node(partial.query, "unknown", needs=python)
                else:
                    nodes[f"later {number}"] = self.visit(search)[0]
        return nodes

    def _visit_classic_rule(self, search: Search) -> Node:
        if not (rules := search.rules()):
            if self._has_classic_rule:  # That rule may attach a collection with more rules.
                return _node(search.query, "unknown")
            raise no_answer(search.root, search.query, declined=[])
        announce_outranked_recipe(rules)
        self._has_classic_rule = True
        # A classic rule's dependencies, and so its downloads, are known only once it runs.
        maker = rules[0].advertiser.get_name()
        return _node(search.query, "to make", recipe=maker, download_size=None)

    def _check_partly_known(self, query: Query) -> None:
        """Check the tags and known conditions of a query whose other values are not known yet."""
        known = [c for c in query if UNKNOWN not in str(c.value)]
        open_keys = [Condition(c.key, ".", None) for c in query if c not in known]
        root = self._store.work_collection()
        search = Search(root, Query([*known, *open_keys]))
        if request := search.request:
            request.refuse_mistakes(lambda key: key.startswith("label."))
            return
        has_rule = self._has_classic_rule or Search(root, query).rules() or search.rules()
        if not has_rule and not any(matches(root, Search(root, Query(known)).query, True)):
            raise no_answer(root, search.query, declined=[])

    def _visit_python(self, requirements: list[str]) -> dict[str, Node]:
        query = environment_query(requirements)
        if interpreter := find_interpreter(self._store, requirements):
            entry = interpreter.entry
            return {"python": _node(query, "cached", entry=str(entry.name))} if entry else {}
        if any(planned.issuperset(requirements) for planned in self._requirements):
            return {"python": _node(query, "repeated", recipe="python_env")}
        self._requirements.append(set(requirements))
        return {"python": self.visit(Search(self._store.work_collection(), query))[0]}


def remaking_of(entry: Entry) -> Search:
    """Return the search that makes this result again."""
    origin = Origin.of(entry)
    assert origin is not None
    search = search_for(origin)
    if search.request is None:
        raise NoAnswer(
            f"cannot make {entry.get_name()} again: "
            f"its recipe {origin.record['recipe']['name']} was not found",
            "Attach the folder that holds the recipe, or remove the result.",
        )
    return search


def adopted_before(last: Entry | None) -> str | None:
    """Return the path of the adopted files that last answered, to use in place of a download."""
    record = provenance_of(last) if last else None
    path = str(last.call("get_path")) if last and record and record["adopted"] else ""
    # An imported entry holds a copy.
    is_users = last and not path.startswith(last.directory + os.sep)
    return path if is_users and os.path.exists(path) else None


def _node(query: Query | None, state: str, **details: Unpack[Details]) -> Node:
    details.setdefault("needs", {})
    return {"query": None if query is None else str(redacted(query)), "state": state, **details}


def replacing(entry: Entry, request: Request) -> Request:
    """Make the request require the entry's secrets, and label its dependencies the same way.

    Otherwise a result remade without the secrets would also answer the queries that give them.
    """
    if (origin := Origin.of(entry)) is None:
        return request
    secrets = [name for name in origin.record["secrets"] if name not in request.secret_names]
    labels = origin.labels_of_needs if origin.labels == request.labels else {}
    earlier = Earlier(secrets, labels, request.earlier.entry_values, request.earlier.unset)
    return Request(request.recipe, request.asked, request.store, earlier)


def search_for_need(request: Request, cause: Cause) -> Search | None:
    """Return the search for a stale dependency, using the request's own secrets.

    Return None if no such search can be built.
    """
    if cause.search is None:
        return None
    for name, search, _ in _look_up_needs(request):
        if name == cause.name and UNKNOWN not in str(search.query):
            return search
    recorded = cause.search.request
    return None if recorded and recorded.earlier.secrets else cause.search


def cached_needs(request: Request, depth: int = 0) -> Iterator[Entry]:
    """Yield the existing entries that making this request would use, directly or indirectly."""
    interpreter = find_interpreter(request.store, request.recipe.spec["requirements"])
    if interpreter and interpreter.entry:
        yield interpreter.entry
    for _, search, entry in _look_up_needs(request):
        if entry:
            yield entry
        elif search.request and depth < MAX_DEPTH:
            yield from cached_needs(search.request, depth + 1)


def _look_up_needs(request: Request) -> Iterator[tuple[str, Search, Entry | None]]:
    needs, inspection = Needs(request), Inspection()
    for wave in needs.waves():
        for name, query in wave.items():
            search = Search(request.store.work_collection(), query)
            entry = None if UNKNOWN in str(query) else inspection.answer(search)
            needs.met[name] = Need(entry)
            yield name, search, entry
