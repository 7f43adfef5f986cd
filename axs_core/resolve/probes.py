"""Probes: commands whose output is an input of a result, such as the digest of an image.

A probe sees no dependency. So a lookup, which has only the result's record, asks it the same
question as the production did. A probe with `service` asks something that is running, such as a
server: it is asked once for all the results that name that service.
"""

from __future__ import annotations

import json
from itertools import zip_longest

from axs_core.errors import AxsError
from axs_core.recipe.credentials import SECRET_PREFIX, Scrubber, secrets_in, without_withheld
from axs_core.recipe.needs import Needs
from axs_core.recipe.templates import fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from axs_core.recipe.request import Request
    from axs_core.resolve.provenance import Origin

_MAX_LINE_SHOWN = 200
_UNKNOWN = ": ?"  # Ends a line whose fact the probe cannot tell.


def probe_outputs(request: Request) -> dict[str, str]:
    """Run the probes of a result that is about to be made. Raise if one of them cannot tell."""
    outputs = {}
    lend_secrets(request)
    for name in applicable(request):
        # A lookup's answer may be days old by now, if the dependencies took that long.
        if isinstance(output := _run(request, name, is_making=True), AxsError):
            raise AxsError(f"{request.recipe.name} cannot identify its {name}: {output.message}")
        outputs[name] = output
    return outputs


def probe_changes(
    origin: Origin, request: Request, with_services: bool
) -> Iterator[tuple[str, str, str]]:
    """Yield each recorded probe that now prints something else, with the reason and the output."""
    recorded = origin.record["probes"]
    for name in filter(recorded.__contains__, applicable(request)):
        if with_services or not service_of(request, name):
            output = _output(request, name)
            if isinstance(output, str) and (reason := _change(name, recorded[name], output)):
                yield name, reason, output


def service_change_since(request: Request, outputs: dict[str, str]) -> str | None:
    """Ask the services again after a program has run, since one may have been restarted."""
    for name, before in outputs.items():
        output = _run(request, name, is_making=True) if service_of(request, name) else before
        if isinstance(output, str) and (reason := _change(name, before, output)):
            return reason
    return None


def is_partly_unknown(output: str) -> bool:
    return any(line.endswith(_UNKNOWN) for line in output.split("\n"))


def is_unreachable(request: Request, name: str) -> bool:
    """Whether the probe was run by this command, and could not tell even its first fact."""
    output = request.store.probed.get(_question(request, name), "")
    return isinstance(output, AxsError) or output.partition("\n")[0].endswith(_UNKNOWN)


def lend_secrets(request: Request) -> None:
    """Let the query's secrets reach the services that it names, since no record holds them."""
    for name in applicable(request):
        service = service_of(request, name)
        lent = [
            key
            for key in request.secret_names
            if key in service or request.recipe.parameters[key].secret
        ]
        if service and lent:
            variables = {SECRET_PREFIX + key.upper(): str(request.values[key]) for key in lent}
            request.store.probe_secrets[_question(request, name)] = variables


def applicable(request: Request) -> list[str]:
    probes = request.recipe.spec["probes"]
    return [name for name, probe in probes.items() if request.holds(probe["when"])]


def service_of(request: Request, name: str) -> dict[str, object]:
    """The values that say which service the probe asks. Empty if it asks none."""
    keys = request.recipe.spec["probes"][name]["service"]
    return {key: request.stored_values.get(key) for key in keys}


def _change(name: str, old: str, new: str) -> str | None:
    for before, now in zip_longest(old.split("\n"), new.split("\n"), fillvalue=""):
        if before != now and not (before.endswith(_UNKNOWN) or now.endswith(_UNKNOWN)):
            return f"its {name} has changed from {_shown(before)} to {_shown(now)}"
    return None


def _output(request: Request, name: str) -> str | AxsError:
    known = request.store.probed.get(_question(request, name))
    return _run(request, name, is_making=False) if known is None else known


def _question(request: Request, name: str) -> str:
    data = _input(request)
    return json.dumps(
        [_argv(request, name, data), service_of(request, name) or data], sort_keys=True
    )


def _input(request: Request) -> dict[str, object]:
    values = {key: without_withheld(value) for key, value in request.stored_values.items()}
    return Needs(request).request_data() | values


def _argv(request: Request, name: str, data: dict[str, object]) -> list[str]:
    return [fill(word, data.get) for word in request.recipe.spec["probes"][name]["run"]]


def _run(request: Request, name: str, is_making: bool) -> str | AxsError:
    from axs_core.recipe.inquiry import inquire

    store, question, data = request.store, _question(request, name), _input(request)
    text, secrets = (
        json.dumps(data | {"__making": is_making}),
        store.probe_secrets.get(question, {}),
    )
    scrub = Scrubber([*store.masks, *secrets_in("", list(secrets.values()))])
    try:
        output = inquire("the probe", _argv(request, name, data), text, scrub, secrets)
        store.probed[question] = scrub(output.strip())
    except AxsError as failure:
        store.probed[question] = failure
    return store.probed[question]


def _shown(line: str) -> str:
    return line[:_MAX_LINE_SHOWN] if line else "nothing"
