"""A reproduction's outcome, for people and for CI."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from axs_core.errors import AxsError, UsageError
from axs_core.recipe.credentials import redact
from axs_core.review.text_formats import (
    Table,
    markdown_table,
    markdown_text,
    printable,
    shown,
    write_text,
)

Outcome = dict[str, Any]


def recorded(
    attempt: Callable[[], Outcome], lock_path: str, files: Mapping[str, Callable[[Outcome], str]]
) -> Outcome:
    """However the attempt ends, each file tells of it, and no older verdict stays."""
    if os.path.realpath(lock_path) in map(os.path.realpath, files):
        raise UsageError(f"the outcome would overwrite the lock {lock_path}", "Give another name.")

    def write(outcome: Outcome) -> Outcome:
        for path, render in files.items():
            write_text(path, render(outcome))
        return outcome

    nothing = {
        "lock": lock_path,
        "query": "",
        "reproduced": False,
        "figures": [],
        "differences": [],
        "other_inputs": [],
    }
    write(nothing | {"error": "it was not finished"})
    try:
        return write(attempt())
    except AxsError as error:
        write(nothing | {"error": redact(str(error))})
        raise


def headline(outcome: Outcome) -> str:
    verdicts = [figure["verdict"] for figure in outcome["figures"]]
    skipped = verdicts.count("skipped")
    compared = len(verdicts) - skipped
    if outcome["error"]:
        return f"not reproduced: {outcome['error']}"
    if outcome["reproduced"]:
        note = f"; {skipped} depend on the hardware, and were skipped" if skipped else ""
        return f"reproduced: {compared} figures are within tolerance{note}"
    if "differs" not in verdicts:
        first = (others := outcome["other_inputs"])[0]
        return (
            f"not reproduced: the figures agree, but the input {', '.join(others)} has another "
            f"checksum. To accept that, give --changes={first}=PATH, or for a dependency "
            f"--changes={first}."
        )
    causes = ", ".join(f"the {d['kind']} {d['name']}" for d in outcome["differences"])
    return (
        f"not reproduced: {verdicts.count('differs')} of {compared} figures are out of tolerance. "
        + (
            f"What else differs: {causes}"
            if causes
            else "No input, package, setting or hardware differs"
        )
    )


def figure_table(outcome: Outcome) -> Table:
    return [["FIGURE", "EXPECTED", "MEASURED", "TOLERANCE", "VERDICT"]] + [
        [f["name"], f["expected"], f["measured"], _percent(f["tolerance"]), f["verdict"]]
        for f in outcome["figures"]
    ]


def difference_table(outcome: Outcome) -> Table:
    return [["DIFFERS", "NAME", "EXPECTED", "MEASURED"]] + [
        [d["kind"], d["name"], d["expected"], d["measured"]] for d in outcome["differences"]
    ]


def as_markdown(outcome: Outcome) -> str:
    parts = [
        f"## {markdown_text(outcome['lock'])}\n",
        f"{markdown_text(outcome['query'])}\n",
        f"**{markdown_text(headline(outcome))}**\n",
        markdown_table(figure_table(outcome)),
    ]
    if outcome["differences"]:
        parts.append(markdown_table(difference_table(outcome)))
    return "\n".join(parts)


def as_junit(outcome: Outcome) -> str:
    name = printable(outcome["lock"])
    suite = Element("testsuite", name=name)
    run = SubElement(suite, "testcase", classname=name, name="the result is made")
    if outcome["error"]:
        SubElement(run, "error", message=printable(outcome["error"]))
    for figure in outcome["figures"]:
        case = SubElement(suite, "testcase", classname=name, name=printable(figure["name"]))
        if figure["verdict"] == "skipped":
            SubElement(case, "skipped", message="it depends on the hardware, which differs")
        elif figure["verdict"] == "differs":
            message = (
                f"expected {shown(figure['expected'])} within {_percent(figure['tolerance'])}, "
                f"measured {shown(figure['measured']) or 'nothing'}"
            )
            SubElement(case, "failure", message=message).text = printable(headline(outcome))
    for input_name in outcome["other_inputs"]:
        case = SubElement(suite, "testcase", classname=name, name=printable(f"input {input_name}"))
        SubElement(case, "failure", message="its checksum is not the locked one")
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {key: str(len(suite.findall(f".//{tag}"))) for key, tag in counted.items()}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _percent(tolerance: float | None) -> str:
    return "" if tolerance is None else f"{100 * tolerance:g}%"
