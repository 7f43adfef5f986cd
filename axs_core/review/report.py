"""Several results side by side, in one file."""

from __future__ import annotations

import os
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.provenance import provenance_of
from axs_core.review.comparison import Report, Subject
from axs_core.review.figures import figures_of, is_number
from axs_core.review.page import as_html
from axs_core.review.text_formats import csv_table, markdown_table, markdown_text, write_text
from axs_core.store.entry import Entry
from axs_core.upkeep.catalog import dependencies_of, state_of

MAX_RESULTS = 2000
_SUFFIXES = (".html", ".htm", ".md", ".csv")


def write_report(title: str, entries: list[Entry], path: str) -> None:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _SUFFIXES:
        raise UsageError(f"cannot tell the format of {path}", "End it with .html, .md or .csv.")
    entries = list(dict.fromkeys(member for entry in entries for member in _members(entry)))
    if len(entries) > MAX_RESULTS:
        raise UsageError(f"a report takes {MAX_RESULTS} results, not {len(entries)}", "Narrow it.")
    report = Report(title, sorted(map(_subject, entries), key=_place), _needs(entries))
    if suffix == ".csv":
        table = report.table([*report.varied, *report.shared])
        warnings = ["warnings", *("; ".join(subject.warnings) for subject in report.subjects)]
        text = csv_table(
            [[*row[1:], warning] for row, warning in zip(table, warnings, strict=True)]
        )
    elif suffix == ".md":
        text = _as_markdown(report)
    else:
        text = as_html(report)
    write_text(path, text)


def _members(entry: Entry) -> list[Entry]:
    """An entry that only gathers others stands for them."""
    names = entry["members"] if "members" in entry.own_data() and provenance_of(entry) else None
    if not isinstance(names, list):
        return [entry]
    return [member for name in names if (member := entry.store.find_entry(str(name)))] or [entry]


def _subject(entry: Entry) -> Subject:
    record = provenance_of(entry) or {"parameters": {}, "caveats": []}
    maker = entry.store.find_entry(record["recipe"]["name"]) if "recipe" in record else None
    fixed = recipe_of(maker).fixed_values if maker and maker.is_recipe else {}
    # A parameter that was left unset may have been filled in by the program.
    settings = fixed | {
        k: entry.get(k) if v is None else v for k, v in record["parameters"].items()
    }
    if "repeat_queries" in entry.own_data():  # It was measured somewhere else.
        settings = dict(entry.get("settings") or settings)
    settings |= {f"label.{name}": value for name, value in (entry.get("label") or {}).items()}
    state, reason = state_of(entry)
    warnings = [caveat["message"] for caveat in record["caveats"]]
    try:
        figures = figures_of(entry)
    except AxsError as error:
        figures = {}
        warnings.append(f"it has no figures: {error.message}")
        entry.store.reporter.warn(f"{entry.get_name()} has no figures: {error.message}")
    return Subject(
        str(entry.get_name()),
        str(next(iter(entry.own_data().get("tags") or ()), "entries")),
        {name: value for name, value in settings.items() if value is not None},
        figures,
        warnings + [f"it is {state}: {reason}"] * (state in ("stale", "damaged")),
    )


def _place(subject: Subject) -> list[Any]:
    """By kind, and then by settings, with numbers in their order."""
    values = [subject.kind, *subject.settings.values()]
    return [(0, value, "") if is_number(value) else (1, 0, str(value)) for value in values]


def _needs(entries: list[Entry]) -> dict[str, list[str]]:
    needs: dict[str, list[str]] = {}
    pending = list(entries)
    while pending:
        entry = pending.pop(0)
        if (name := str(entry.get_name())) not in needs:
            dependencies = list(dict.fromkeys(dependencies_of(entry).values()))
            needs[name] = [str(dependency.get_name()) for dependency in dependencies]
            pending += dependencies
    return needs


def _as_markdown(report: Report) -> str:
    blocks = [f"# {markdown_text(report.title)}\n"]
    for part in report.parts:
        shared = ", ".join(f"{name}={value}" for name, value in part.shared.items())
        blocks += [f"## {markdown_text(part.title)}\n", markdown_table(part.table(part.varied))]
        blocks += [f"All have {markdown_text(shared)}\n"] if shared else []
    blocks.append("".join(f"- {markdown_text(warning)}\n" for warning in report.warnings))
    return "\n".join(filter(None, blocks))
