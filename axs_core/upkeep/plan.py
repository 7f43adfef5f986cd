"""What a query would make, worked out without making or fetching anything."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from typing import Any

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.query import Query
from axs_core.produce.chain import MAX_DEPTH
from axs_core.produce.interpreter import environment_query, find_interpreter
from axs_core.produce.needs import UNKNOWN, Need
from axs_core.produce.producer import production_for
from axs_core.recipe.credentials import redact
from axs_core.recipe.request import Request
from axs_core.resolve.notices import no_answer
from axs_core.resolve.resolver import Resolution
from axs_core.store.entry import Entry
from axs_core.store.store import Store

Node = dict[str, Any]
_FETCHING_TAGS = {"downloaded", "python_env", "git_repo"}


def plan(store: Store, query: Query) -> Node:
    """A tree of nodes, whose `state` is cached, given, to make, repeated or unknown."""
    root, _ = _Planner(store).visit(query, ())
    to_make = [node for node in nodes_of(root) if node["state"] == "to make"]
    return root | {
        "entries_to_make": len(to_make),
        "total_download_size": sum(node["download_size"] or 0 for node in to_make),
        "downloads_of_unknown_size": sum(node["download_size"] is None for node in to_make),
        "free_space": shutil.disk_usage(store.work_collection().directory).free,
    }


def nodes_of(node: Node) -> Iterator[Node]:
    yield node
    for need in node["needs"].values():
        yield from nodes_of(need)


class _Planner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._planned: set[str] = set()
        self._requirements: list[set[str]] = []  # Of the environments that would be built.

    def visit(self, query: Query, chain: tuple[str, ...]) -> tuple[Node, Entry | None]:
        resolution = Resolution(self._store.work_collection(), query)
        if UNKNOWN in str(query):
            return _node(query, "unknown"), None
        entry = resolution.find()
        shown = resolution.request.query if resolution.request else query
        if entry:
            return _node(shown, "cached", entry=entry.get_name()), entry
        if resolution.request:
            return self._visit_recipe(resolution.request, chain), None
        if not (rules := resolution.rules()):
            raise no_answer(resolution.root, query, declined=[])
        resolution.announce_outranked_recipe(rules)
        # What a classic rule needs, and so downloads, is known only once it runs.
        maker = rules[0].advertiser.get_name()
        return _node(query, "to make", recipe=maker, download_size=None), None

    def _visit_recipe(self, request: Request, chain: tuple[str, ...]) -> Node:
        recipe, key = request.recipe, f"{request.key} {request.labels}"
        if key in chain or len(chain) >= MAX_DEPTH:
            raise AxsError(f"{request.query} needs itself, or a chain of needs that has no end")
        if key in self._planned:
            return _node(request.query, "repeated", recipe=recipe.name)
        self._planned.add(key)

        production = production_for(request)
        needs = self._visit_python(recipe.spec["requirements"], (*chain, key))
        for wave in production.needs.waves():
            for name, query in wave.items():
                try:
                    needs[name], entry = self.visit(query, (*chain, key))
                except NoAnswer as reason:
                    message = f"{recipe.name} needs {name}, but {reason.message}"
                    raise AxsError(message, reason.hint) from None
                production.needs.met[name] = Need(
                    entry.call("get_path") if entry else UNKNOWN, entry
                )
        for name, need in production.needs.met.items():
            if need and name not in needs:
                needs[name] = _node(None, "given", path=need.path)

        unstated_size = None if _FETCHING_TAGS & set(recipe.tags) else 0
        return _node(
            request.query,
            "to make",
            recipe=recipe.name,
            parameters={k: v for k, v in request.public_values.items() if v is not None},
            settings=production.effective_settings.splitlines(),
            download_size=recipe.spec["download_size"] or unstated_size,
            needs=needs,
        )

    def _visit_python(self, requirements: list[str], chain: tuple[str, ...]) -> dict[str, Node]:
        query = environment_query(requirements)
        if interpreter := find_interpreter(self._store, requirements):
            entry = interpreter.entry
            return {"python": _node(query, "cached", entry=entry.get_name())} if entry else {}
        if any(planned.issuperset(requirements) for planned in self._requirements):
            return {"python": _node(query, "repeated", recipe="python_env")}
        self._requirements.append(set(requirements))
        return {"python": self.visit(query, chain)[0]}


def _node(query: Query | None, state: str, **details: Any) -> Node:
    return {"query": query and redact(str(query)), "state": state, "needs": {}} | details
