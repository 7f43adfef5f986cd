"""Probes: commands whose output is an input of a result, such as the digest of an image.

A probe sees no secret and no dependency. So a lookup, which has only the result's record, asks it
the same question as the production did.
"""

from __future__ import annotations

import json
from itertools import zip_longest

from axs_core.errors import AxsError
from axs_core.recipe.credentials import Scrubber, without_withheld
from axs_core.recipe.needs import Needs
from axs_core.recipe.templates import fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from axs_core.recipe.request import Request
    from axs_core.resolve.provenance import Origin

_MAX_LINE_SHOWN = 200


def probe_outputs(request: Request) -> dict[str, str]:
    """Run the probes of a result that is about to be made. Raise if one of them cannot tell."""
    outputs = {}
    for name in _applicable(request):
        # A lookup's answer may be days old by now, if the dependencies took that long.
        if isinstance(output := _output(request, name, may_reuse=False), AxsError):
            raise AxsError(f"{request.recipe.name} cannot identify its {name}: {output.message}")
        outputs[name] = output
    return outputs


def probe_changes(origin: Origin, request: Request) -> Iterator[tuple[str, str]]:
    """Yield the name of each recorded probe that now prints something else, with the reason."""
    recorded = origin.record.get("probes", {})
    for name in filter(recorded.__contains__, _applicable(request)):
        output = _output(request, name, may_reuse=True)
        if isinstance(output, str) and output != recorded[name]:
            lines = zip_longest(recorded[name].split("\n"), output.split("\n"))
            old, new = next(map(_shown, pair) for pair in lines if pair[0] != pair[1])
            yield name, f"its {name} has changed from {old} to {new}"


def _applicable(request: Request) -> list[str]:
    probes = request.recipe.spec["probes"]
    return [name for name, probe in probes.items() if request.holds(probe["when"])]


def _output(request: Request, name: str, may_reuse: bool) -> str | AxsError:
    from axs_core.recipe.inquiry import inquire

    store, recipe = request.store, request.recipe
    values = {key: without_withheld(value) for key, value in request.stored_values.items()}
    data = Needs(request).request_data() | values
    argv = [fill(word, data.get) for word in recipe.spec["probes"][name]["run"]]
    text = json.dumps(data, sort_keys=True)
    if not may_reuse or (*argv, text) not in store.probed:
        scrub = Scrubber(store.masks)
        try:
            store.probed[*argv, text] = scrub(inquire("the probe", argv, text, scrub).strip())
        except AxsError as failure:
            store.probed[*argv, text] = failure
    return store.probed[*argv, text]


def _shown(line: str | None) -> str:
    return line[:_MAX_LINE_SHOWN] if line else "nothing"
