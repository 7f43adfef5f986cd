"""Runs a rule that is written as a pipeline in `data_axs.json`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.expressions import evaluate
from axs_core.language.pipeline import run_pipeline
from axs_core.language.query import SHORTHAND, TAG, Query
from axs_core.language.scope import setting
from axs_core.language.values import escape
from axs_core.produce.chain import classic_identity, producer_lock, producing
from axs_core.produce.classic.attempt import Attempt, current_attempt
from axs_core.recipe.credentials import is_secret_name, redact
from axs_core.resolve.answers import first_match, satisfies, tested_value
from axs_core.resolve.rules import Rule, best_first, rules_in
from axs_core.store.entry import timestamp
from axs_core.store.terms import RULES

if TYPE_CHECKING:
    from axs_core.store.entry import Entry


def run_rule(
    root: Entry, rule: Rule, query: Query, extras: dict[str, Any], inherited: bool, fresh: bool
) -> Entry | None:
    """The rule's product, marked complete; or None if the rule declines."""
    store = root.store
    query.refuse_contradictions()
    identity = classic_identity(query)
    shown = redact(",".join(f"{c.key}=***" if is_secret_name(c.key) else str(c) for c in query))
    with producing(store, identity, shown), producer_lock(store, identity, shown) as lock:
        may_exist = lock.was_held_before and not fresh
        if may_exist and (made_meanwhile := first_match(root, query, True, inherited)):
            return made_meanwhile
        _, pipeline, *rest = evaluate(rule.source, rule.advertiser)
        if pipeline and isinstance(pipeline[0], str):
            pipeline = [pipeline]
        data = _pipeline_data(root, rule, query, *rest) | extras
        data["__cumulative_param_names"] = list(data)
        outer = current_attempt.get()
        attempt = Attempt((*(outer.queries if outer else ()), query), [lock])
        with _hiding_leftovers(root, query), setting(current_attempt, attempt):
            try:
                product = run_pipeline(rule.advertiser, pipeline, data)
            except NoAnswer:
                return None
            if product is not None:
                attempt.refuse_dropped_failures()
            return _complete(product, rule, query, inherited) if product else None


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
    extras: dict[str, Any] | None = None,
    exports: list[Any] | None = None,
) -> dict[str, Any]:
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


def _shorthand_data(root: Entry, rule: Rule, query: Query) -> dict[str, Any]:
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


def _complete(product: Any, rule: Rule, query: Query, inherited: bool) -> Entry:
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
    if not product.is_complete or product.is_modified or product.data_stamp is None:
        product.save(completed=timestamp())
    return product
