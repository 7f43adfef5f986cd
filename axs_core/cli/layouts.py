"""Prints each command's data as a table or a tree."""

from __future__ import annotations

import sys
import textwrap
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import groupby
from operator import itemgetter

from rich.text import Text

from axs_core.cli.drawing import Branch, print_table, print_tree, safe, state_text
from axs_core.errors import plain
from axs_core.produce.planner import Node
from axs_core.reporter import format_duration, format_size
from axs_core.store.entry import Entry
from axs_core.upkeep.catalog import entry_parameters
from axs_core.upkeep.plan import Plan
from axs_core.upkeep.rows import (
    EntryRow,
    Explanation,
    GarbageRow,
    ParameterRow,
    RecipeRow,
    SweepSummary,
    TransferRow,
    UpdateRow,
    VerifiedRow,
)


def show_recipes(rows: list[RecipeRow]) -> None:
    for number, (kind, some) in enumerate(groupby(rows, itemgetter("kind"))):
        if number:
            print()
        headings = [kind.upper(), "QUERY", "SUMMARY"]
        print_table(headings, [[row["name"], _query(row), row["summary"]] for row in some])
    print("\n`axs recipes NAME` shows a recipe's parameters.", file=sys.stderr)


def show_recipes_in_full(rows: list[RecipeRow]) -> None:
    for number, row in enumerate(rows):
        if number:
            print()
        print(safe(f"{row['name']}: {row['summary']}".rstrip(": ")))
        usage = "axs byquery" if row["kind"] == "recipe" else "in a query:"
        print(safe(f"  {usage} {_query(row)}"), end="\n\n" if row["parameters"] else "\n")
        for parameter in row["parameters"]:
            kind = " | ".join(map(str, parameter["choices"])) or parameter["type"]
            print(safe(f"  {parameter['name']}: {kind} ({_default(parameter)})"))
            for line in textwrap.wrap(plain(parameter["help"]), 72):
                print(f"      {line}")


def show_entries(rows: list[EntryRow]) -> None:
    if not rows:
        print("No entry matches. `axs list` with no query shows every entry.", file=sys.stderr)
        return
    chosen = list(rows[0].get("values", ()))
    print_table(
        ["NAME", "STATE", "SIZE", "AGE", *(chosen or ["QUERY"])],
        [
            [
                *(row["name"], state_text(row["state"]), format_size(row["size"])),
                age(row["modified"]) if row["modified"] else "",
                *([str(row["values"][path]) for path in chosen] or [row["query"] or ""]),
            ]
            for row in rows
        ],
    )


def show_attached(folder: Entry) -> None:
    store = folder.store
    members = store.readable(folder, (), thorough=True) if folder.is_collection else [folder]
    nameable = [choices for *_, choices in entry_parameters(store)]

    def kind_of(entry: Entry) -> str:
        kinds = (choices.kind for choices in nameable if choices.admits(entry.own_data()))
        return "recipe" if entry.is_recipe else next(kinds, "other")

    counts = Counter(kind_of(entry) for entry in members if not entry.is_collection)
    kinds = sorted(counts, key=lambda kind: (kind == "other", kind))
    found = ", ".join(f"{counts[kind]} {kind}{'s' * (counts[kind] > 1)}" for kind in kinds)
    print(safe(f"Attached {folder.name}: {found or 'nothing yet'}."))


def show_prepared(rows: list[EntryRow]) -> None:
    if not rows:
        print("This query has no dependencies to prepare.", file=sys.stderr)
        return
    print_table(
        ["NEED", "SIZE", "NAME"], [[r["need"], format_size(r["size"]), r["name"]] for r in rows]
    )


def show_stale(rows: list[EntryRow]) -> None:
    if not rows:
        print("Nothing is out of date.", file=sys.stderr)
        return
    print_table(
        ["NAME", "STATE", "WHY"],
        [[r["name"], state_text(r["state"]), str(r["reason"])] for r in rows],
    )


def show_verification(rows: list[VerifiedRow]) -> None:
    if not rows:
        print("There is nothing to verify.", file=sys.stderr)
        return
    states = {True: "ok", False: "damaged", None: "unchecked"}
    print_table(
        ["NAME", "STATE", "FILES", "PROBLEMS"],
        [
            [
                row["name"],
                state_text(states[row["ok"]]),
                str(row["files"]),
                "no checksums were recorded" if row["ok"] is None else "; ".join(row["problems"]),
            ]
            for row in rows
        ],
    )


def show_garbage(rows: list[GarbageRow]) -> None:
    if not rows:
        print("There is nothing to delete.", file=sys.stderr)
        return
    print_table(
        ["NAME", "SIZE", "WHY", "YOUR ADDITIONS"],
        [[r["name"], format_size(r["size"]), r["reason"], ", ".join(r["additions"])] for r in rows],
    )
    deleted = [row for row in rows if row["deleted"]]
    size = format_size(sum(row["size"] for row in deleted or rows))
    outcome = f"Deleted {len(deleted)}" if deleted else f"Add --yes+ to delete these {len(rows)}"
    print(f"\n{outcome}, {size} in total.", file=sys.stderr)


def show_removed(rows: list[EntryRow]) -> None:
    print_table(
        ["NAME", "STATE", "SIZE", "NEEDED BY"],
        [
            [
                row["name"],
                state_text("removed" if row.get("deleted") else row["state"]),
                format_size(row["size"]),
                ", ".join(row["dependents"]),
            ]
            for row in rows
        ],
    )


def show_updated(rows: list[UpdateRow]) -> None:
    if rows:
        print_table(["STATE", "NAME"], [[state_text(r["state"]), r["name"]] for r in rows])
    if not any(row["state"] == "made" for row in rows):
        print("Nothing is out of date.", file=sys.stderr)


def show_sweep(summary: SweepSummary) -> None:
    print_table(
        ["POINT", "STATE", "RESULT"],
        [
            [p["point"], state_text(p["state"]), str(p["error"] or p["name"]).replace("\n", ". ")]
            for p in summary["points"]
        ],
    )
    print("\n{made} made, {cached} cached, {failed} failed".format_map(summary))


def show_moved(rows: list[TransferRow]) -> None:
    print_table(
        ["STATE", "SIZE", "NAME", "REMARKS"],
        [[r["state"], format_size(r["size"]), r["name"], "; ".join(r["remarks"])] for r in rows],
    )


def show_plan(plan: Plan) -> None:
    print_tree(_plan_branch("", plan))
    known, unknown = plan["total_download_size"], plan["downloads_of_unknown_size"]
    sizes = [format_size(known)] if known else []
    sizes += [f"{unknown} of unknown size"] if unknown else []
    print(
        f"\nTo make: {plan['entries_to_make']}. To download: {', and '.join(sizes) or 'nothing'}."
    )
    if known > plan["free_space"]:
        print(f"That does not fit: the work collection has {format_size(plan['free_space'])} free.")


def _plan_branch(role: str, node: Node) -> Branch:
    title = Text.assemble(
        _role(role), state_text(node["state"]), "  ", safe(node["query"] or node["path"])
    )
    lines = [node["entry"]] if "entry" in node else []
    lines += [node["warning"]] if "warning" in node else []
    if "replaces" in node:
        condition = "" if node["is_certain"] else ", unless its dependencies come out the same"
        lines.append(f"in place of {node['replaces']}{condition}: {node['reason']}")
    if node["state"] == "to make":
        size = node["download_size"]
        lines.append(
            f"by {node['recipe']}" + (f", downloading {format_size(size)}" if size else "")
        )
        defaults = {
            k: v for k, v in node.get("parameters", {}).items() if k not in str(node["query"])
        }
        lines += [f"with {_pairs(defaults)}"] if defaults else []
        lines += node.get("settings", [])
    return Branch(title, lines, [_plan_branch(*need) for need in node["needs"].items()])


def show_explanation(explanation: Explanation) -> None:
    print_tree(_explanation_branch("", explanation))


def _explanation_branch(role: str, node: Explanation) -> Branch:
    facts = [("because", node.get("reason")), ("query", node.get("query"))]
    if recipe := node.get("recipe"):
        code = (
            f"revision {recipe['revision']}"
            if recipe["revision"]
            else f"{recipe['fingerprint']:.12}"
        )
        how = "adopted for" if node["adopted"] else "made by"
        facts += [
            (how, f"{recipe['name']}, version {recipe['version']} ({code})"),
            ("from", node["fetched_from"]),
            ("when", _period(node)),
            ("values", _pairs({k: v for k, v in node["parameters"].items() if v is not None})),
            *(("input", f"{i['path']} ({i['sha256'][:12]})") for i in node["inputs"].values()),
            *(
                ("entry", f"{name}={known['value']} ({known['checksum'][:12]})")
                for name, known in node["entries"].items()
            ),
            *(
                ("probe", f"{name}: {line}")
                for name, output in node["probes"].items()
                for line in output.splitlines()
            ),
            ("packages", _pairs(node["packages"])),
            (
                "files",
                f"{len(node['files'] or ())}, in {node['path']} ({format_size(node['size'])})",
            ),
            *(("accepted", reason) for reason in node["accepted"]),
            *(("warning", warning) for warning in node["warnings"]),
        ]
    elif "recipe" in node:
        facts += [("finished", node["finished"]), ("path", node["path"])]
        facts.append(("made by", "a classic rule or a person, so nothing more is recorded"))
    return Branch(
        Text.assemble(_role(role), plain(str(node["name"])), "  ", state_text(node["state"])),
        [f"{label:<9} {fact}" for label, fact in facts if fact],
        [_explanation_branch(*dependency) for dependency in node["dependencies"].items()],
    )


def _period(node: Explanation) -> str:
    started = datetime.fromisoformat(node["started"])
    text = f"{started.astimezone():%Y-%m-%d %H:%M:%S %Z} on {node['host']}"
    if not node["finished"]:
        return text
    seconds = (datetime.fromisoformat(node["finished"]) - started).total_seconds()
    return f"{text}, for {format_duration(seconds)}"


def _role(role: str) -> Text:
    return Text(f"{plain(role)}: " if role else "", "bold")


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def age(moment: str) -> str:
    return format_duration((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())


def _query(recipe: RecipeRow) -> str:
    required = [f"{p['name']}=..." for p in recipe["parameters"] if p["required"]]
    return ",".join([recipe["provides"][0], *required])


def _default(parameter: ParameterRow) -> str:
    if parameter["required"] or parameter["detected"]:
        return "required" if parameter["required"] else "detected"
    return "optional" if parameter["default"] is None else f"default {parameter['default']}"
