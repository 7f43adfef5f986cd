"""Reads a result's provenance: the record of how it was made."""

from __future__ import annotations

import os
import re

from axs_core.errors import AxsError, UsageError
from axs_core.language.expressions import evaluate
from axs_core.language.query import Condition, Query
from axs_core.recipe.credentials import redact, redact_named
from axs_core.recipe.recipe import recipe_of
from axs_core.recipe.request import LABEL, Request
from axs_core.store.files import LOG_FILE, RESULT_FILE, read_object
from axs_core.store.store import BUNDLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from axs_core.recipe.recipe import Recipe
    from axs_core.resolve.records import Ancestor, MadeFrom, Provenance
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

_REQUIRED_FIELDS = {"query", "recipe", "parameters", "inputs", "dependencies", "host"}


def provenance_of(entry: Entry) -> Provenance | None:
    """None for an entry that no `recipe.yaml` made."""
    return entry.derived(_read_provenance) if "__format" in entry.own_data() else None


def _read_provenance(entry: Entry) -> Provenance:
    record: Provenance = evaluate(entry.own_data().get("__provenance"), entry)
    if not isinstance(record, dict) or not record.keys() >= _REQUIRED_FIELDS:
        raise AxsError(f"the provenance in {entry.data_file()} is damaged")
    return record


def was_requested(entry: Entry) -> bool:
    """Whether a user asked for the entry, as opposed to a recipe that depends on it."""
    record = provenance_of(entry)
    return record is None or record.get("is_requested", True)


def reported_values(entry: Entry) -> dict[str, Any]:
    """What its program wrote to result.json. Raises AxsError if that cannot be read."""
    try:
        reported = read_object(entry.get_path(RESULT_FILE))
    except FileNotFoundError:
        return {}
    return {key: value for key, value in reported.items() if not key.startswith("_")}


def upgrade_notes() -> dict[str, Any]:
    """Notes on results made by the bundled recipes of version 0.1.0. See docs/architecture.md."""
    return read_object(os.path.join(BUNDLE, "recipes", "upgrade.json"))


def warnings_of(record: MadeFrom) -> list[str]:
    messages = [caveat["message"] for caveat in record.get("caveats", ())]
    is_old = messages and "entries" not in record
    retired = tuple(upgrade_notes()["retired_warnings"]) if is_old else ()
    return [message for message in messages if not message.startswith(retired)]


def seconds_since_epoch(time: str) -> float:
    from datetime import datetime

    return datetime.fromisoformat(time).timestamp()


def seconds_taken(entry: Entry) -> float:
    """How long a result or an attempt took, including the attempts that it resumed."""
    if (record := provenance_of(entry)) is None:
        return 0
    if "finished" in record:
        ended = seconds_since_epoch(record["finished"])
    else:
        ended = max(
            item.stat(follow_symlinks=False).st_mtime for item in os.scandir(entry.directory)
        )
    return ended - seconds_since_epoch(record["started"]) + record.get("earlier_seconds", 0)


def pinning_labels(labels: Mapping[str, Any]) -> dict[str, Any]:
    """The labels that name one state of a service: all but the one that counts repeats."""
    return {name: value for name, value in labels.items() if name != "repeat"}


def is_pinned_by(asked: Query | Mapping[str, Any]) -> bool:
    """Whether a query, or the labels of a result, name one state of a service."""
    if isinstance(asked, Query):
        named = (c for c in asked if c.key.startswith(LABEL) and not c.holds(None))
        asked = {c.key.removeprefix(LABEL): c.value for c in named}
    return bool(pinning_labels(asked))


def this_host() -> str:
    return os.uname().nodename


class Origin:
    """How one result was made. The result itself may be gone."""

    __slots__ = ("_names", "ancestors", "base", "directory", "entry", "name", "record", "store")

    def __init__(self, store: Store, name: str, directory: str, record: MadeFrom) -> None:
        self.store = store
        self.name = name
        self.directory = self.base = directory  # The ancestors' folders are relative to `base`.
        self.record = record
        self.entry: Entry | None = None
        self.ancestors: Mapping[str, Ancestor] = {}
        self._names: dict[str, Entry | None] = {}

    @classmethod
    def of(cls, entry: Entry, names: dict[str, Entry | None] | None = None) -> Origin | None:
        """`names` caches lookups by name, for a caller that inspects many results."""
        if (record := provenance_of(entry)) is None:
            return None
        origin = cls(entry.store, str(entry.name), entry.directory, record)
        origin.entry, origin.ancestors = entry, record.get("ancestors", {})
        return origin if names is None else origin.sharing(names)

    def sharing(self, names: dict[str, Entry | None]) -> Origin:
        self._names = names
        return self

    def need(self, role: str) -> Entry | None:
        """The entry that was used for this dependency, if it still exists.

        Its content is compared too, because a name can be reused.
        """
        known = self.record["dependencies"][role]
        entry = self._named(known["name"])
        if entry is None or not entry.is_complete:
            return None
        record = provenance_of(entry)
        return entry if (record and record.get("content")) == known.get("content") else None

    def origin_of_need(self, role: str) -> Origin | None:
        name = self.record["dependencies"][role]["name"]
        if entry := self.need(role):
            return Origin.of(entry, self._names)
        if (record := self.ancestors.get(name)) is None:
            return None
        origin = Origin(self.store, name, f"{self.base}/{record['folder']}", record)
        origin.ancestors, origin.base = self.ancestors, self.base
        return origin.sharing(self._names)

    def input_path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.directory, self.record["inputs"][name]["path"]))

    def recipe(self) -> Recipe | None:
        """The current recipe with the recorded name. Raises AxsError if it cannot be read."""
        entry = self._named(self.record["recipe"]["name"])
        if not (entry and entry.is_recipe):
            return None
        named = self.record["parameters"].items()
        return recipe_of(entry).for_query([Condition(k, "=", v) for k, v in named if v])

    def _named(self, name: str) -> Entry | None:
        if name not in self._names:
            self._names[name] = self.store.find_by_name(self.store.work_collection(), name, False)
        return self._names[name]

    @property
    def labels(self) -> dict[str, Any]:
        """The labels that the result was made with, excluding any that were planted later."""
        if "labels" in self.record:
            return self.record["labels"]
        held = self.entry.own_data().get("label") if self.entry else None
        labels = held.items() if isinstance(held, dict) else ()
        return {name: value for name, value in labels if self.was_asked(LABEL + name)}

    @property
    def labels_of_needs(self) -> dict[str, dict[str, Any]]:
        """The labels that `--deep+` added to the query of each need."""
        return self.record["deep"]["labels_of_needs"] if "deep" in self.record else {}

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters with secrets masked. Earlier versions masked fewer when storing."""
        values = self.record["parameters"]
        if "defaults" in self.record:
            return {name: redact(value) for name, value in values.items()}
        return dict(redact_named("", values))

    @property
    def entry_values(self) -> dict[str, str]:
        """The values of the parameters that name entries, including those that took a default."""
        return {name: known["value"] for name, known in self.record.get("entries", {}).items()}

    @property
    def hidden_since(self) -> float:
        """When it was made, if its checksums leave out hidden folders. Otherwise 0."""
        return 0 if "counts_hidden" in self.record else self.made_at

    @property
    def made_at(self) -> float:
        """The time after which a file counts as modified since the result was made."""
        record = self.entry and provenance_of(self.entry)
        if not (self.entry and record):
            return float("inf")
        # The log's time is preferred, since `plant` and `accept` write the data file again.
        has_log = os.path.exists(log := self.entry.get_path(LOG_FILE))
        written = os.path.getctime(log if has_log else self.entry.data_file())
        # A copied collection's files are written in any order.
        is_a_copy = written - seconds_since_epoch(record.get("finished") or record["started"]) > 60
        return written + 600 * is_a_copy

    def was_asked(self, key: str) -> bool:
        """Whether the query that made it mentions the key."""
        try:
            return Query.parse(self.record["query"]).mentions(key)
        except UsageError:  # Version 0.1.0 stored a lone double quote as it was.
            return bool(re.search(rf"(^|,){re.escape(key)}\b", self.record["query"]))

    def had_default(self, name: str) -> bool:
        if "defaults" in self.record:
            return name in self.record["defaults"]
        return not self.was_asked(name)

    def stands_in_for(self, name: str, value: Any) -> bool:
        """Whether this value and its own are two ways to say the same: one of them is unset."""
        meant = self.record.get("unset_means", {}).get(name)
        own = self.record["parameters"].get(name)
        return meant is not None and (own, value) in ((None, meant), (meant, None))

    def request_as_made(self, recipe: Recipe) -> Request:
        """Rebuild the request with all of its recorded values, ignoring today's defaults."""
        request = self._request(recipe, self.record["parameters"])
        request.former_defaults = self.entry_values
        return request

    def request_as_asked(self, recipe: Recipe) -> Request:
        """Rebuild the request as its original query would be read today, with today's defaults."""
        names = self.record["parameters"]
        return self._request(recipe, (n for n in names if not self._followed_default(n, recipe)))

    def _followed_default(self, name: str, recipe: Recipe) -> bool:
        is_required = name in recipe.parameters and recipe.parameters[name].required
        return self.had_default(name) and not (is_required or self.was_asked(name))

    def _request(self, recipe: Recipe, names: Iterable[str]) -> Request:
        values = {n: self._value(n, recipe) for n in names if n in recipe.parameters}
        values |= {LABEL + name: value for name, value in self.labels.items()}
        conditions = [Condition(k, "=", v) for k, v in values.items() if v is not None]
        request = Request(recipe, Query([*recipe.provides[0], *conditions]), self.store)
        request.values |= {name: None for name, value in values.items() if value is None}
        request.lost_secrets = self.record.get("secrets", ())
        request.labels_of_needs = self.labels_of_needs
        return request

    def _value(self, name: str, recipe: Recipe) -> Any:
        value = self.record["parameters"][name]
        if recipe.parameters[name].type != "path" or not str(value).startswith("./"):
            return value
        if name in self.record["inputs"]:  # Its collection may be attached to another.
            return self.input_path(name)
        return os.path.join(self.store.work_path, value[2:])
