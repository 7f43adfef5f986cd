"""A report as one HTML page, which loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from axs_core.review.charts import add, draw_bars, draw_graph
from axs_core.review.comparison import Report, Subject
from axs_core.review.figures import Figure, is_number
from axs_core.review.history import History, Sample, histories_of
from axs_core.review.line_charts import Axis, Point, draw_lines
from axs_core.review.rankings import Ranking
from axs_core.review.text_formats import Table, brief, shown

_BEST_DRAWN = 20
_CURVE_HEIGHT, _HISTORY_HEIGHT = 230, 120


@dataclass(frozen=True)
class _CurvePoint:
    place: float  # Orders the points of one line, which may bend back.
    point: Point
    figure: Figure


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
    ranked = [(row, v) for row in ranking.ordered if is_number(v := row.get(ranking.by))]
    bars = [
        (shown(row.get("label", row["name"])), Figure(value))
        for place, (row, value) in enumerate(ranked)
        if place < _BEST_DRAWN or row["name"] in own
    ]
    add(parent, "h2", shown(ranking.title))
    if bars:
        draw_bars(add(parent, "div"), {ranking.by: bars})
    _add_table(add(parent, "div", class_="wide"), ranking.table)


def _add_charts(parent: Element, report: Report) -> None:
    bars: dict[str, dict[str, list[tuple[str, Figure]]]] = {}
    curves: dict[str, dict[str, list[_CurvePoint]]] = {}
    varied = report.varied
    for subject, label in zip(report.subjects, _labels(report), strict=True):
        for name, figure in subject.figures.items():
            if not (figure.chart and is_number(figure.value)):
                continue
            if figure.x is None:
                bars.setdefault(figure.chart, {}).setdefault(name, []).append((label, figure))
            else:
                line, point = _on_curve(subject, label, figure, figure.x, varied)
                curves.setdefault(figure.chart, {}).setdefault(line, []).append(point)
    for title, groups in sorted(bars.items(), key=lambda chart: sum(map(len, chart[1].values()))):
        draw_bars(_section(parent, title), groups)
    for title, lines in curves.items():
        _draw_curves(_section(parent, title), lines)


def _on_curve(
    subject: Subject, label: str, figure: Figure, x: float, varied: list[str]
) -> tuple[str, _CurvePoint]:
    """The line's name, and the point. Results that differ only in `along` share a line."""
    place = x
    if is_number(setting := subject.settings.get(str(figure.along))):
        others = [name for name in varied if name != figure.along and name in subject.settings]
        label = ", ".join(f"{name}={brief(subject.settings[name])}" for name in others)
        place = setting
    tooltip = f"{shown(figure.value)} at {shown(x)}"
    point = Point(x, figure.number, tooltip, label="" if place == x else shown(place))
    return ": ".join(filter(None, [label, shown(figure.series)])), _CurvePoint(place, point, figure)


def _draw_curves(parent: Element, curves: dict[str, list[_CurvePoint]]) -> None:
    ordered = {name: sorted(curve, key=lambda p: p.place) for name, curve in curves.items()}
    every = [each for curve in curves.values() for each in curve]
    across = Axis.linear_or_log([each.point.x for each in every], shown(every[0].figure.x_name))
    up = Axis.from_zero([each.point.y for each in every], shown(every[0].figure.y_name))
    lines = {name: [each.point for each in curve] for name, curve in ordered.items()}
    draw_lines(parent, lines, across, up, _CURVE_HEIGHT)


def _add_histories(parent: Element, report: Report) -> None:
    if not (histories := histories_of(report)):
        return
    add(parent, "h2", "Over time")
    charts = add(parent, "div", class_="charts")
    for history in histories:
        section = add(charts, "section", class_="history")
        aim = f" ({history.better} is better)" if history.better in ("higher", "lower") else ""
        add(section, "h3", shown(history.name) + aim)
        _draw_history(section, history)


def _draw_history(parent: Element, history: History) -> None:
    samples = [sample for series in history.series.values() for sample in series]
    times = sorted(sample.time for sample in samples)
    across = Axis(
        {time.timestamp(): f"{time:%Y-%m-%d %H:%M} UTC" for time in (times[0], times[-1])}
    )
    if any(is_number(sample.figure.value) for sample in samples):
        low, high = min(s.spread[0] for s in samples), max(s.spread[1] for s in samples)
        up = Axis({level: f"{level:.5g}" for level in (low, (low + high) / 2, high)})
    else:
        up = Axis({rank: shown(v) for s in samples for rank, v in enumerate(s.figure.ranking)})
    lines = {name: list(map(_point_in_time, series)) for name, series in history.series.items()}
    draw_lines(parent, lines, across, up, _HISTORY_HEIGHT)


def _point_in_time(sample: Sample) -> Point:
    low, high = sample.spread
    value = shown(sample.figure.value) + (f" ({shown(low)} to {shown(high)})" if high > low else "")
    tooltip = ", ".join(filter(None, [value, f"{sample.time:%Y-%m-%d %H:%M}", sample.labels]))
    spread = (low, high) if high > low else None
    return Point(sample.time.timestamp(), sample.height, tooltip, spread=spread)


def _labels(report: Report) -> Iterator[str]:
    """Each subject's number, and the settings that distinguish it within its charts."""
    charts = [frozenset(f.chart for f in s.figures.values()) - {None} for s in report.subjects]
    distinct = {}
    for own in set(charts):
        peers = [s for s, theirs in zip(report.subjects, charts, strict=True) if own & theirs]
        distinct[own] = replace(report, subjects=peers).varied
    for number, (subject, own) in enumerate(zip(report.subjects, charts, strict=True), 1):
        values = (brief(subject.settings.get(name)) for name in distinct[own])
        yield " ".join([f"#{number}", *filter(None, values)])


def _section(parent: Element, title: str) -> Element:
    section = add(parent, "section")
    add(section, "h2", shown(title))
    return section
