"""The rule on labels: a label names one state of a service, and is never measured on another."""

from __future__ import annotations

from axs_core.errors import Outdated
from axs_core.language.query import Condition, Query
from axs_core.recipe.request import LABEL, Request
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import matches
from axs_core.resolve.probes import applicable, is_partly_unknown, lend_secrets, service_of
from axs_core.resolve.provenance import pinning_labels


def refuse_label_of_another_state(request: Request) -> None:
    """Raise if the request's labels were used while one of its services was in another state."""
    if not (labels := pinning_labels(request.labels)):
        return
    services = {name: s for name in applicable(request) if (s := service_of(request, name))}
    query = Query(Condition(LABEL + name, "=", value) for name, value in labels.items())
    same_key = [] if services else [Condition("__key", "=", request.key)]
    inspection = Inspection()
    lend_secrets(request)
    for entry in matches(request.store.work_collection(), Query([*query, *same_key]), False):
        origin = inspection.origin(entry)
        if not (origin and entry.is_complete and pinning_labels(origin.labels) == labels):
            continue
        values = origin.record["parameters"].items()
        shared = [name for name, service in services.items() if values >= service.items()]
        is_same = (
            origin.record["recipe"]["name"] == request.recipe.name
            and request.settings.items() <= values
        )
        if (shared or is_same) and (changes := inspection.service_changes(entry)):
            raise Outdated(
                f"{query} names the state in which {entry.name} was measured, "
                f"and {changes[0].reason}",
                f"Use a new label. If it was only restarted as it was, run `axs accept {query}`.",
            )
        recorded = origin.record["probes"]
        unknown = [n for n in shared if n not in recorded or is_partly_unknown(recorded[n])]
        if is_same and unknown:
            raise Outdated(
                f"{query} names the state in which {entry.name} was measured, "
                f"but that result did not record all of its {unknown[0]}",
                "Use a new label, or remove that result.",
            )
