"""A report as one HTML page, which loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from axs_core.review.charts import add, draw_bars, draw_graph
from axs_core.review.comparison import Report, Subject
from axs_core.review.figures import Figure, is_number
from axs_core.review.history import histories_of
from axs_core.review.line_charts import Point, draw_lines
from axs_core.review.rankings import Ranking
from axs_core.review.text_formats import Table, brief, shown
from axs_core.review.time_charts import draw_history

_BEST_DRAWN = 20


def as_html(report: Report) -> str:
    style, script = (Path(__file__).with_suffix(s).read_text("utf-8") for s in (".css", ".js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    page = Element("html", lang="en")
    head, body = add(page, "head"), add(page, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "title", shown(report.title))
    add(head, "style", style)

    add(body, "h1", shown(report.title))
    for part in report.parts:
        if len(part.subjects) < len(report.subjects):
            add(body, "h2", shown(part.title))
        add(
            body, "p", ", ".join(shown(f"{k}={v}") for k, v in part.shared.items()), class_="shared"
        )
        names_last = [[row[0], *row[2:], row[1]] for row in part.table(part.varied)]
        _add_table(add(body, "div", class_="wide"), names_last)
    _add_charts(add(body, "div", class_="charts"), report)
    _add_histories(body, report)
    for ranking in report.rankings:
        _add_ranking(body, ranking, {subject.name for subject in report.subjects})
    add(body, "h2", "Dependencies")
    labels = {s.name: f"#{number} {s.name}" for number, s in enumerate(report.subjects, 1)}
    draw_graph(add(body, "div"), report.needs, labels)
    if report.warnings:
        add(body, "h2", "Warnings")
        warnings = add(body, "ul")
        for warning in report.warnings:
            add(warnings, "li", shown(warning))
    add(body, "script", script)
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _add_table(parent: Element, rows: Table) -> None:
    table = add(parent, "table")
    headings, body = add(add(table, "thead"), "tr"), add(table, "tbody")
    for heading in rows[0]:
        first, *rest = re.split(r"(?<=_)", shown(heading))
        button = add(add(headings, "th"), "button", first)
        for part in rest:  # Where a long heading may wrap.
            add(button, "wbr").tail = part
    for cells in rows[1:]:
        row = add(body, "tr")
        for cell in cells:
            add(row, "td", shown(cell), **({"data_number": cell} if is_number(cell) else {}))


def _add_ranking(parent: Element, ranking: Ranking, own: set[str]) -> None:
    """The chart shows the report's own results and the best of the others."""
    ranked = [row for row in ranking.ordered if is_number(row.get(ranking.by))]
    drawn = (row for place, row in enumerate(ranked) if place < _BEST_DRAWN or row["name"] in own)
    bars = [(shown(row.get("label", row["name"])), {"value": row[ranking.by]}) for row in drawn]
    add(parent, "h2", shown(ranking.title))
    if bars:
        draw_bars(add(parent, "div"), {ranking.by: bars})
    _add_table(add(parent, "div", class_="wide"), ranking.table)


def _add_charts(parent: Element, report: Report) -> None:
    bars: dict[str, dict[str, list[tuple[str, Figure]]]] = {}
    lines: dict[str, dict[str, list[Point]]] = {}
    varied = report.varied
    for subject, label in zip(report.subjects, _labels(report), strict=True):
        for name, figure in subject.figures.items():
            if not (figure.get("chart") and is_number(figure["value"])):
                continue
            if figure.get("x") is None:
                bars.setdefault(figure["chart"], {}).setdefault(name, []).append((label, figure))
            else:
                series, point = _on_line(subject, label, figure, varied)
                lines.setdefault(figure["chart"], {}).setdefault(series, []).append(point)
    for title, groups in sorted(bars.items(), key=lambda chart: sum(map(len, chart[1].values()))):
        draw_bars(_section(parent, title), groups)
    for title, curves in lines.items():
        draw_lines(_section(parent, title), curves)


def _add_histories(parent: Element, report: Report) -> None:
    if not (histories := histories_of(report)):
        return
    add(parent, "h2", "Over time")
    charts = add(parent, "div", class_="charts")
    for history in histories:
        section = add(charts, "section")
        aim = f" ({history.better} is better)" if history.better in ("higher", "lower") else ""
        add(section, "h3", shown(history.name) + aim)
        draw_history(section, history)


def _on_line(subject: Subject, label: str, figure: Figure, varied: list[str]) -> tuple[str, Point]:
    """Results that differ only in the setting `along` share a line."""
    point, along = Point(figure, figure["x"]), figure.get("along")
    if is_number(place := subject.settings.get(str(along))):
        others = [name for name in varied if name != along and name in subject.settings]
        label = ", ".join(f"{name}={brief(subject.settings[name])}" for name in others)
        point = Point(figure, float(str(place)), "" if place == figure["x"] else shown(place))
    return ": ".join(filter(None, [label, shown(figure.get("series"))])), point


def _labels(report: Report) -> Iterator[str]:
    """Each subject's number, and the settings that distinguish it within its charts."""
    charts = [
        frozenset(f.get("chart") for f in s.figures.values()) - {None} for s in report.subjects
    ]
    telling = {}
    for own in set(charts):
        peers = [s for s, theirs in zip(report.subjects, charts, strict=True) if own & theirs]
        telling[own] = replace(report, subjects=peers).varied
    for number, (subject, own) in enumerate(zip(report.subjects, charts, strict=True), 1):
        values = (brief(subject.settings.get(name)) for name in telling[own])
        yield " ".join([f"#{number}", *filter(None, values)])


def _section(parent: Element, title: str) -> Element:
    section = add(parent, "section")
    add(section, "h2", shown(title))
    return section
