"""Draws a figure over time. A report may have dozens of these, so they do without matplotlib."""

from __future__ import annotations

from itertools import cycle
from xml.etree.ElementTree import Element

from axs_core.review.charts import add
from axs_core.review.figures import is_number
from axs_core.review.history import History, Sample
from axs_core.review.line_charts import COLOURS
from axs_core.review.repeats import order_of
from axs_core.review.text_formats import shown

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM, _ROW = 560, 70, 545, 10, 130, 15


def draw_history(parent: Element, history: History) -> None:
    samples = [sample for series in history.series.values() for sample in series]
    first, last = min(s.time for s in samples), max(s.time for s in samples)
    ticks = _ticks(samples)
    low, high = min(ticks), max(ticks)

    def x(sample: Sample) -> float:
        share = (sample.time - first) / (last - first) if last > first else 0.5
        return round(_LEFT + 10 + share * (_RIGHT - _LEFT - 20), 1)

    def y(height: float) -> float:
        share = (height - low) / (high - low) if high > low else 0.5
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    captions = [caption for caption in history.series if caption]
    height = _BOTTOM + 26 + _ROW * len(captions)
    svg = add(
        parent, "svg", viewBox=f"0 0 {_WIDTH} {height}", width=_WIDTH, role="img", class_="history"
    )
    for level, text in ticks.items():
        add(svg, "line", x1=_LEFT, x2=_RIGHT, y1=y(level), y2=y(level), class_="rule")
        add(svg, "text", text, x=_LEFT - 6, y=y(level) + 4, text_anchor="end")
    add(svg, "text", f"{first:%Y-%m-%d %H:%M} UTC", x=_LEFT, y=_BOTTOM + 18)
    add(svg, "text", f"{last:%Y-%m-%d %H:%M} UTC", x=_RIGHT, y=_BOTTOM + 18, text_anchor="end")
    for (caption, series), colour in zip(history.series.items(), cycle(COLOURS)):
        group = add(svg, "g", stroke=colour, fill=colour)
        points = " ".join(f"{x(sample)},{y(sample.height)}" for sample in series)
        add(group, "polyline", points=points, fill="none")
        for sample in series:
            least, most = sample.spread
            if most > least:
                add(
                    group,
                    "line",
                    x1=x(sample),
                    x2=x(sample),
                    y1=y(least),
                    y2=y(most),
                    class_="spread",
                )
            add(
                add(group, "circle", cx=x(sample), cy=y(sample.height), r=3),
                "title",
                _tooltip(sample),
            )
        if caption:
            row = _BOTTOM + 34 + _ROW * captions.index(caption)
            add(group, "rect", x=_LEFT, y=row - 5, width=12, height=2)
            add(svg, "text", shown(caption)[:80], x=_LEFT + 18, y=row)


def _ticks(samples: list[Sample]) -> dict[float, str]:
    """The label of each horizontal line, by its height."""
    if not any(is_number(sample.figure["value"]) for sample in samples):
        return {float(n): shown(v) for s in samples for n, v in enumerate(order_of(s.figure))}
    low, high = min(s.spread[0] for s in samples), max(s.spread[1] for s in samples)
    return {level: f"{level:.5g}" for level in (low, (low + high) / 2, high)}


def _tooltip(sample: Sample) -> str:
    least, most = sample.spread
    spread = f" ({shown(least)} to {shown(most)})" if most > least else ""
    parts = [shown(sample.figure["value"]) + spread, f"{sample.time:%Y-%m-%d %H:%M}", sample.labels]
    return ", ".join(filter(None, parts))
