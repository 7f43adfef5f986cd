"""Line charts: one figure against another, or against time."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from xml.etree.ElementTree import Element

from axs_core.review.charts import ROW, WIDTH, add, canvas, cut

_COLOURS = ("#3b82f6", "#f59e0b", "#10b981", "#ef4444", "#8b5cf6", "#06b6d4", "#ec4899", "#84cc16")
_LEFT, _RIGHT, _TOP = 76, 490, 14
_RATIO_FOR_LOG_SCALE = 30


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    tooltip: str
    label: str = ""  # Written beside it.
    spread: tuple[float, float] | None = None  # The lowest and highest y of its repeats.


@dataclass(frozen=True)
class Axis:
    ticks: dict[float, str]  # The labels, by value. The axis runs from the lowest to the highest.
    name: str = ""
    is_log: bool = False

    @classmethod
    def from_zero(cls, values: Sequence[float], name: str) -> Axis:
        """About five round ticks, which cover 0 and the values."""
        low, high = min(0, *values), max(0, *values)
        least_step = (high - low or 1) / 6
        unit = 10.0 ** math.floor(math.log10(least_step))
        step = next(unit * n for n in (1, 2, 5, 10, 20) if unit * n >= least_step)
        counts = range(math.floor(low / step), math.ceil(high / step) + 1)
        return cls({n * step: _tick(n * step) for n in counts}, name)

    @classmethod
    def linear_or_log(cls, values: Sequence[float], name: str) -> Axis:
        """A log scale has its ticks at the values, leaving out those that would overlap."""
        low, high = min(values), max(values)
        if low <= 0 or high / low < _RATIO_FOR_LOG_SCALE:
            return cls.from_zero(values, name)
        ticks, least_ratio = [low], (high / low) ** 0.09
        for value in sorted(values):
            if ticks[-1] * least_ratio <= value <= high / least_ratio:
                ticks.append(value)
        return cls({value: _tick(value) for value in (*ticks, high)}, name, is_log=True)

    def pixel(self, value: float, start: float, end: float) -> float:
        scale = math.log if self.is_log else float
        low, high = scale(min(self.ticks)), scale(max(self.ticks))
        share = (scale(value) - low) / (high - low) if high > low else 0.5
        return round(start + share * (end - start), 1)


def draw_lines(
    parent: Element, lines: Mapping[str, Sequence[Point]], across: Axis, up: Axis, height: int
) -> None:
    """The lines that have a name are listed in a legend."""
    bottom = _TOP + height

    def x(value: float) -> float:
        return across.pixel(value, _LEFT, _RIGHT)

    def y(value: float) -> float:
        return up.pixel(value, bottom, _TOP)

    legend_y = bottom + ROW * (2 if across.name else 1)
    svg = canvas(parent, WIDTH, legend_y + ROW * sum(map(bool, lines)) + 10)
    for value, text in up.ticks.items():
        add(svg, "line", x1=_LEFT, x2=_RIGHT, y1=y(value), y2=y(value), class_="rule")
        add(svg, "text", text, x=_LEFT - 8, y=y(value) + 4, text_anchor="end")
    for value, text in across.ticks.items():
        add(svg, "line", x1=x(value), x2=x(value), y1=_TOP, y2=bottom, class_="rule")
        add(svg, "text", text, x=x(value), y=bottom + 18, text_anchor="middle")
    add(svg, "text", across.name, x=(_LEFT + _RIGHT) / 2, y=bottom + 36, text_anchor="middle")
    upright = f"translate(10 {_TOP + height / 2}) rotate(-90)"
    add(svg, "text", up.name, transform=upright, text_anchor="middle")

    for (name, points), colour in zip(lines.items(), cycle(_COLOURS)):
        line = add(svg, "g", class_="line", stroke=colour, fill=colour)
        add(line, "polyline", points=" ".join(f"{x(p.x)},{y(p.y)}" for p in points), fill="none")
        for point in points:
            if point.spread:
                low, high = map(y, point.spread)
                add(line, "line", x1=x(point.x), x2=x(point.x), y1=low, y2=high, class_="spread")
            add(add(line, "circle", cx=x(point.x), cy=y(point.y), r=3), "title", point.tooltip)
            if point.label:
                add(svg, "text", point.label, x=x(point.x) + 5, y=y(point.y) - 5)
        if name:
            legend_y += ROW
            add(line, "rect", x=_LEFT, y=legend_y - 5, width=12, height=2)
            add(svg, "text", cut(name, 80), x=_LEFT + 18, y=legend_y)


def _tick(value: float) -> str:
    return f"{value:,.6g}" if value < 1e6 else f"{value:,.0f}"
