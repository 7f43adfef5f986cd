"""Runs a rule that is written as a pipeline in `data_axs.json`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.expressions import evaluate
from axs_core.language.pipeline import run_pipeline
from axs_core.language.query import SHORTHAND, TAG, Query
from axs_core.language.scope import setting
from axs_core.language.values import escape, is_call
from axs_core.produce.chain import classic_request_hash, producing, request_lock
from axs_core.produce.classic.attempt import Attempt, current_attempt
from axs_core.resolve.matching import matches, redacted, satisfies, tested_value
from axs_core.resolve.rules import Rule, best_first, rules_in
from axs_core.resolve.search import Search
from axs_core.store.entry import timestamp
from axs_core.store.permissions import share_contents
from axs_core.store.store import Store
from axs_core.store.terms import RULES

if TYPE_CHECKING:
    from axs_core.store.entry import Entry

CLASSIC_NEEDS = "__needs"
_SHORTEST_SOUGHT_SECRET = 6  # A shorter one may be part of any text.


def run_rule(search: Search, rule: Rule, extras: dict[str, object], fresh: bool) -> Entry | None:
    """The rule's product, marked complete; or None if the rule declines."""
    root, store, query = search.root, search.store, search.query
    query.refuse_contradictions()
    request_hash, shown = classic_request_hash(query), str(redacted(query))
    with producing(store, request_hash, shown), request_lock(store, request_hash, shown) as lock:
        if lock.was_held_before and not fresh:
            for entry in matches(root, query, True, search.inherited):
                if entry.is_complete:  # It was made while we waited.
                    return entry
        _, pipeline, *rest = evaluate(rule.source, rule.advertiser)
        if pipeline and isinstance(pipeline[0], str):
            pipeline = [pipeline]
        data = _pipeline_data(root, rule, query, *rest) | extras
        data["__cumulative_param_names"] = list(data)
        outer = current_attempt.get()
        attempt = Attempt((*(outer.queries if outer else ()), query), [lock])
        returned_before = len(store.returned_results)
        with (
            _hiding_secrets(store, query),
            _hiding_leftovers(root, query),
            setting(current_attempt, attempt),
        ):
            try:
                product = run_pipeline(rule.advertiser, pipeline, data)
            except NoAnswer:
                return None
            if product is not None:
                attempt.refuse_dropped_failures()
            used = store.returned_results[returned_before:]
            return _complete(product, rule, search, used) if product else None


@contextmanager
def _hiding_secrets(store: Store, query: Query) -> Iterator[None]:
    """A rule stores its query's values in its product. The secrets among them are masked."""
    hidden = [(a, b) for a, b in zip(query, redacted(query), strict=True) if a is not b]
    outer = store.before_saving

    def hide(value: object, key: str = "") -> object:
        if key == "__query" and isinstance(value, str | list) and not is_call(value):
            return str(redacted(Query.parse(value)))
        if isinstance(value, dict):
            return {name: hide(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [hide(item) for item in value]
        for given, masked in hidden:
            if (key, value) == (given.key, given.value):
                return masked.value
            if isinstance(value, str) and len(str(given.value)) >= _SHORTEST_SOUGHT_SECRET:
                value = value.replace(str(given.value), str(masked.value))
        return value

    if hidden:
        store.before_saving = lambda data: hide(outer(data))
    try:
        yield
    finally:
        store.before_saving = outer


@contextmanager
def _hiding_leftovers(root: Entry, query: Query) -> Iterator[None]:
    """What a failing rule saved without a `__query` would otherwise pass for its product."""
    created = root.store.created
    known_before = set(created)
    try:
        yield
    except BaseException:
        for entry in created - known_before:
            assert isinstance(entry, type(root))
            if "__completed" not in entry.own_data() and satisfies(entry, query):
                entry.save(completed=False)
        raise


def _pipeline_data(
    root: Entry,
    rule: Rule,
    query: Query,
    extras: dict[str, object] | None = None,
    exports: list[object] | None = None,
) -> dict[str, object]:
    """Later parts beat earlier ones."""
    return {
        **rule.advertiser.slice(*exports or []),
        "__query": query.source,
        **{c.key: c.value for c in rule.conditions if c.op == "?="},
        **(extras or {}),
        **_shorthand_data(root, rule, query),
        **rule.conditions.values,
        **escape(query.values),
        "tags": query.tags,
    }


def _shorthand_data(root: Entry, rule: Rule, query: Query) -> dict[str, object]:
    expansions = {c.value: Query.parse(c.text) for c in rule.conditions if c.op == SHORTHAND}
    if not expansions:
        return {}
    modified = Query(
        part for c in query for part in (c, *(expansions.get(c.value, ()) if c.op == TAG else ()))
    )
    others = best_first(rules_in(root, RULES, thorough=False), modified)
    return {
        "__modified_query": str(modified),
        "__modq_advertising_entry": others[0].advertiser if others else None,
    }


def _complete(product: object, rule: Rule, search: Search, used: list[str]) -> Entry:
    query, inherited = search.query, search.inherited
    if not isinstance(product, type(rule.advertiser)):
        raise AxsError(f"the rule of {rule} gave {product!r:.200} instead of an entry")
    for condition in query:
        if not satisfies(product, Query([condition]), inherited):
            actual = tested_value(product, condition.key, inherited)
            raise AxsError(
                f"the rule of {rule} gave {product}, whose {condition.key} is {actual!r}, "
                f"where the query asks for {condition}",
                "Have the rule store the query's values in its product.",
            )
    if used and product in product.store.created:
        product[CLASSIC_NEEDS] = sorted(set(used))  # So that `gc` keeps them.
    if not product.is_complete or product.is_modified or product.data_stamp is None:
        product.save(completed=timestamp())
    if product in product.store.created and not product.is_bare_file():
        share_contents(product.directory)
    return product
