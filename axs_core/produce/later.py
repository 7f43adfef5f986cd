"""The queries that a program, or the reading of its result, will make later.

A check announces each with a line `later: JSON`, so that `plan` and `prepare` can include it.
"""

from __future__ import annotations

import json

from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Query
from axs_core.recipe.recipe import Recipe
from axs_core.recipe.request import Request
from axs_core.resolve.rule_tags import RuleTags
from axs_core.resolve.rules import request_to
from axs_core.resolve.search import Search

_PREFIX = "later: "
_FETCHING_TAGS = {"downloaded", "python_env", "git_repo"}


def is_later_line(line: str) -> bool:
    return line.startswith(f"{_PREFIX}[")


def later_query(line: str, recipe: Recipe) -> Query:
    try:
        return Query.parse(json.loads(line.removeprefix(_PREFIX)))
    except (ValueError, UsageError):
        raise AxsError(  # The line is not shown, since it may hold a secret.
            f"the check of {recipe.name} printed a `later:` line that is not a query",
            'Print a JSON list, such as: later: ["downloaded", ["url", "https://..."]]',
        ) from None


def fetches(recipe: Recipe) -> bool:
    """Whether the recipe makes a download, an environment or a checkout."""
    return bool(recipe.spec["download_size"] or _FETCHING_TAGS.intersection(recipe.tags))


def is_for_fetching(search: Search) -> bool:
    if request := search.request:
        return fetches(request.recipe)
    return not _FETCHING_TAGS.isdisjoint(search.query.tags)


def partial_request(search: Search) -> Request | None:
    """Read a query that a recipe would answer, if only it gave all the required parameters."""
    query = search.query
    if search.rules() or is_for_fetching(search):
        return None
    rules = RuleTags(search.root).rules_for(query.tags, only_if_a_recipe_may_match=True)
    for rule in sorted(rules, key=lambda rule: rule.rank, reverse=True):
        required = [c for c in rule.conditions if c.op == "." and not query.mentions(c.key)]
        if rule.matches(Query([*query, *required])) and (request := request_to([rule], query)):
            request.refuse_mistakes()
            return request
    return None
