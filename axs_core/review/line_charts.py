"""Line charts, drawn by matplotlib and put into the page as SVG elements."""

from __future__ import annotations

import io
from dataclasses import dataclass
from itertools import cycle
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from axs_core.review.figures import Figure
from axs_core.review.text_formats import printable

_INK = "#010203"  # A placeholder for the page's text colour, which is light or dark.
COLOURS = ("#3b82f6", "#f59e0b", "#10b981", "#ef4444", "#8b5cf6", "#06b6d4", "#ec4899", "#84cc16")
_STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color", "grid.color"), _INK),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.12,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "axs",
    "text.parse_math": False,
}
_SPAN_FOR_LOG_SCALE = 30
_MOST_IN_LEGEND = 16


@dataclass(frozen=True)
class Point:
    figure: Figure
    place: float  # Orders the points of one line.
    note: str = ""


def draw_lines(parent: Element, series: dict[str, list[Point]]) -> None:
    import matplotlib  # Imported here because that takes half a second.
    from matplotlib.figure import Figure as Canvas

    with matplotlib.rc_context(_STYLE):
        rows = min(len(series), _MOST_IN_LEGEND)
        canvas = Canvas(figsize=(5.8, 3 + 0.17 * rows), layout="constrained")
        _plot(axes := canvas.subplots(), series)
        if any(series):
            names = [printable(name)[:80] for name in series][:_MOST_IN_LEGEND]
            canvas.legend(axes.lines[:rows], names, loc="outside lower left", frameon=False)
        canvas.savefig(text := io.StringIO(), format="svg", transparent=True)
    parent.append(_for_html(fromstring(text.getvalue().replace(_INK, "currentColor"))))


def _plot(axes: Any, series: dict[str, list[Point]]) -> None:
    for points, colour in zip(series.values(), cycle(COLOURS)):
        points = sorted(points, key=lambda point: point.place)
        places = [(point.figure["x"], point.figure["value"]) for point in points]
        axes.plot(*zip(*places, strict=True), marker="o", markersize=4, color=colour, gid="line")
        for point, place in zip(points, places, strict=True):
            axes.annotate(point.note, place, xytext=(4, 4), textcoords="offset points", size=8)
    figures = [point.figure for points in series.values() for point in points]
    xs, lowest = sorted({f["x"] for f in figures}), min(f["value"] for f in figures)
    if xs[0] > 0 and xs[-1] / xs[0] >= _SPAN_FOR_LOG_SCALE:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.set_xticks(xs[:: len(xs) // 10 + 1])
    elif xs[0] >= 0:
        axes.set_xlim(0, 1.1 * xs[-1] or 1)
    axes.set_ylim(min(lowest, 0), 1.1 * max(f["value"] for f in figures) or 1)
    for axis, key in ((axes.xaxis, "x_name"), (axes.yaxis, "y_name")):
        axis.set_label_text(printable(str(figures[0].get(key) or "")))
        axis.set_major_formatter(
            lambda value, _: f"{value:,.6g}" if value < 1e6 else f"{value:,.0f}"
        )


def _for_html(svg: Element) -> Element:
    """Removes namespaces, metadata, and the style sheet, which would affect the whole page."""
    for element in list(svg.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    for element in list(svg.iter()):
        element[:] = [child for child in element if child.tag not in ("metadata", "style")]
        if element.get("id") == "line":
            element.attrib = {"class": "line"}
    svg.attrib = {"viewBox": svg.attrib["viewBox"], "width": "560", "role": "img"}
    return svg
