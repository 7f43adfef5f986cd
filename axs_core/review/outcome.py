"""The outcome of a reproduction or of a gate, as a headline, tables, Markdown and JUnit XML."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from axs_core.errors import AxsError, UsageError
from axs_core.recipe.credentials import redact
from axs_core.review.figures import is_number
from axs_core.review.gate import FAILING, NOT_COMPARED, Row
from axs_core.review.text_formats import (
    Table,
    markdown_table,
    markdown_text,
    printable,
    shown,
    write_text,
)

Outcome = dict[str, Any]
_MOST_NAMED = 5
_WHY_NOT_COMPARED = {
    "skipped": "it depends on the hardware, which differs",
    "not gated": "it has no tolerance",
    "new": "the baseline does not have it",
}


def recorded(
    attempt: Callable[[], Outcome],
    subject: Outcome,
    lock_paths: Sequence[str],
    files: Mapping[str, Callable[[Outcome], str]],
) -> Outcome:
    """Runs the attempt, and writes the files however it ends, so that no old verdict remains.

    `subject` holds the keys of the outcome that are known beforehand.
    """
    for lock_path in lock_paths:
        if os.path.realpath(lock_path) in map(os.path.realpath, files):
            raise UsageError(
                f"the outcome would overwrite the lock {lock_path}", "Give another name."
            )

    def write(outcome: Outcome) -> Outcome:
        for path, render in files.items():
            write_text(path, render(outcome))
        return outcome

    nothing: Outcome = subject | {"figures": [], "differences": []}
    write(nothing | {"error": "it was not finished"})
    try:
        return write(attempt())
    except AxsError as error:
        write(nothing | {"error": redact(str(error))})
        raise


def headline(outcome: Outcome) -> str:
    return _gate_headline(outcome) if outcome.get("gate") else _reproduction_headline(outcome)


def figure_table(outcome: Outcome) -> Table:
    """The verdict is the last column."""
    rows = outcome["figures"]
    if not outcome.get("gate"):
        return [["FIGURE", "EXPECTED", "MEASURED", "TOLERANCE", "VERDICT"]] + [
            [row["name"], *_both_values(row), _percent(row["tolerance"]), row["verdict"]]
            for row in rows
        ]
    return [["FIGURE", "BASELINE", "NEW", "CHANGE", "TOLERANCE", "BETTER", "VERDICT"]] + [
        [
            row["name"],
            *_both_values(row),
            _change(row) + (" (within noise)" if row["within_noise"] else ""),
            _percent(row["tolerance"]),
            row["better"],
            row["verdict"],
        ]
        for row in rows
    ]


def difference_table(outcome: Outcome) -> Table:
    sides = ["BASELINE", "NEW"] if outcome.get("gate") else ["EXPECTED", "MEASURED"]
    return [["DIFFERS", "NAME", *sides], *([*row.values()] for row in outcome["differences"])]


def notes(outcome: Outcome) -> list[str]:
    """The explanations of verdicts. Figures that share one are listed together."""
    names: dict[str, list[str]] = {}
    for row in outcome["figures"]:
        if row.get("note") and not outcome["error"]:
            names.setdefault(row["note"], []).append(row["name"])
    return [f"{', '.join(some)}: {note}" for note, some in names.items()]


def as_markdown(outcome: Outcome) -> str:
    parts = [f"## {markdown_text(_title(outcome))}\n"]
    if outcome.get("query"):
        parts.append(f"{markdown_text(outcome['query'])}\n")
    parts += [f"**{markdown_text(headline(outcome))}**\n", markdown_table(figure_table(outcome))]
    if remarks := [*notes(outcome), *outcome.get("warnings", ())]:
        parts.append("".join(f"- {markdown_text(remark)}\n" for remark in remarks))
    if outcome["differences"]:
        parts.append(markdown_table(difference_table(outcome)))
    return "\n".join(parts)


def as_junit(outcome: Outcome) -> str:
    title, is_gate = printable(_title(outcome)), outcome.get("gate")
    suite = Element("testsuite", name=title)

    def case(name: str) -> Element:
        # CI tracks a test by its class and name, and the names of results change every night.
        group = title if "lock" in outcome else "axs diff"
        return SubElement(suite, "testcase", classname=group, name=printable(name))

    run = case("the result is made" if "lock" in outcome else "the results can be compared")
    verdicts = {row["verdict"] for row in outcome["figures"]}
    if outcome["error"]:
        SubElement(run, "error", message=printable(outcome["error"]))
    elif is_gate and verdicts.issubset(NOT_COMPARED):
        SubElement(run, "failure", message=printable(headline(outcome)))
    for row in outcome["figures"]:
        figure = case(row["name"])
        if row["verdict"] in NOT_COMPARED:
            reason = row.get("note") or _WHY_NOT_COMPARED[row["verdict"]]
            SubElement(figure, "skipped", message=printable(reason))
        elif row["verdict"] in (*FAILING, "differs"):
            failure = SubElement(figure, "failure", message=_in_words(row))
            failure.text = printable(headline(outcome))
        elif is_gate:
            SubElement(figure, "system-out").text = _in_words(row)
    for name in () if is_gate else outcome.get("other_inputs", ()):
        SubElement(case(f"input {name}"), "failure", message="its checksum is not the locked one")
    if warnings := outcome.get("warnings"):
        SubElement(suite, "system-err").text = "\n".join(map(printable, warnings))
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {key: str(len(suite.findall(f".//{tag}"))) for key, tag in counted.items()}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _title(outcome: Outcome) -> str:
    return str(outcome.get("lock") or "{1} against {0}".format(*outcome["names"]))


def _gate_headline(outcome: Outcome) -> str:
    if outcome["error"]:
        return f"gate failed: {outcome['error']}"
    counts = Counter(row["verdict"] for row in outcome["figures"])
    compared = sum(count for verdict, count in counts.items() if verdict not in NOT_COMPARED)
    if not compared:
        return "gate failed: the results have no figure with a tolerance that could be compared"
    if outcome["passed"]:
        kinds = ("better", "within noise", "skipped")
        details = ", ".join(f"{counts[kind]} {kind}" for kind in kinds if counts[kind])
        return f"gate passed: none of {compared} figures is worse" + (details and f" ({details})")
    failed = [row for row in outcome["figures"] if row["verdict"] in FAILING]
    named = [
        f"{row['name']} {'has' if row['verdict'] == 'changed' else 'is'} {row['verdict']}"
        for row in failed[:_MOST_NAMED]
    ]
    more = f", and {len(failed) - _MOST_NAMED} more failed" if failed[_MOST_NAMED:] else ""
    return f"gate failed on {len(failed)} of {compared} figures: {', '.join(named)}{more}"


def _reproduction_headline(outcome: Outcome) -> str:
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


def _in_words(row: Row) -> str:
    expected, measured = _both_values(row)
    text = (
        f"expected {expected} within {_percent(row['tolerance'])}, measured {measured or 'nothing'}"
    )
    verdict = f"{row['verdict']}: " if "better" in row else ""
    return printable(verdict + text + (f"; {row['note']}" if row.get("note") else ""))


def _both_values(row: Row) -> list[str]:
    """With repeats, each is the median followed by the range and the count."""
    cells = []
    for side in ("expected", "measured"):
        values, cell = row.get(f"{side}_values", []), shown(row[side])
        if len(values) > 1 and (numbers := list(filter(is_number, values))):
            cell += f" ({shown(min(numbers))} to {shown(max(numbers))}, n={len(numbers)})"
        elif len(values) > 1:
            cell += f" ({values.count(row[side])} of {len(values)})"
        cells.append(cell)
    return cells


def _change(row: Row) -> str:
    """A percentage, or from a baseline of 0 the difference itself."""
    if not (is_number(row["expected"]) and is_number(row["measured"])):
        return ""
    if row["measured"] == row["expected"]:
        return "0"
    return f"{row['measured']:+.3g}" if row["change"] is None else f"{row['change']:+.2%}"


def _percent(tolerance: float | None) -> str:
    return "" if tolerance is None else f"{100 * tolerance:g}%"
