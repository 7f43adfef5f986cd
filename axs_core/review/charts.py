"""SVG elements, bar charts and the dependency graph. Built as trees, no text can become markup."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement

from axs_core.review.figures import Figure
from axs_core.review.judge import missed_target
from axs_core.review.text_formats import shown

WIDTH, ROW = 560, 20
_LABEL_WIDTH, _BAR_WIDTH = 215, 215


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """In an attribute's name, `_` stands for `-`, and is dropped from the end."""
    named = {k.rstrip("_").replace("_", "-"): str(v) for k, v in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = text
    return element


def draw_bars(parent: Element, groups: dict[str, list[tuple[str, Figure]]]) -> None:
    """Each group of bars has its own scale, with its targets marked."""
    svg = canvas(parent, WIDTH, sum(len(bars) + 1.3 for bars in groups.values()) * ROW)
    y = 0.0
    for name, bars in groups.items():
        add(svg, "text", cut(name, 70), x=0, y=y + 14, class_="group")
        top = max(abs(n) for _, f in bars for n in (f.number, *f.targets)) or 1
        for label, figure in bars:
            y += ROW
            _draw_bar(add(svg, "g", transform=f"translate(0 {y})"), label, figure, _BAR_WIDTH / top)
        y += 1.3 * ROW


def _draw_bar(row: Element, label: str, figure: Figure, scale: float) -> None:
    value, missed = figure.number, missed_target(figure)
    miss = "" if missed is None else f" {'<' if value < missed else '>'} {missed:.4g}"
    kind = "miss" if miss else "met" if figure.targets else "plain"
    add(row, "title", shown(label))
    add(row, "text", cut(label, 34), x=_LABEL_WIDTH - 8, y=13, text_anchor="end")
    add(row, "rect", x=_LABEL_WIDTH, y=2, width=max(value * scale, 1), height=14, class_=kind)
    for bound in figure.targets:
        x = _LABEL_WIDTH + bound * scale
        add(add(row, "line", x1=x, x2=x, y1=0, y2=ROW - 2, class_="bound"), "title", shown(bound))
    text = f"{value:.0f}" if value >= 1e4 else f"{value:.4g}"
    add(row, "text", text + miss, x=_LABEL_WIDTH + _BAR_WIDTH + 8, y=13)


def draw_graph(parent: Element, needs: dict[str, list[str]], labels: dict[str, str]) -> None:
    """Draws each entry to the right of all its dependencies."""
    depths: dict[str, int] = {}

    def depth(name: str) -> int:
        if name not in depths:
            depths[name] = 0  # A damaged record must not cause an endless loop.
            depths[name] = max((depth(need) + 1 for need in needs[name]), default=0)
        return depths[name]

    # Move each entry close to those that use it, so that few lines pass behind other entries.
    nearest: dict[str, int] = {}
    for name in sorted(needs, key=depth, reverse=True):
        depths[name] = nearest.get(name, depths[name])
        nearest |= {
            need: min(nearest.get(need, depths[name]), depths[name] - 1) for need in needs[name]
        }

    width, gap, pitch = 390, 70, 30
    places, heights = {}, dict.fromkeys(map(depth, needs), 0)
    for name in needs:
        places[name] = depth(name) * (width + gap) + 1, heights[depth(name)] + 1
        heights[depth(name)] += pitch
    svg = canvas(parent, (max(heights) + 1) * (width + gap) - gap + 2, max(heights.values()))
    for name, (x, y) in places.items():
        for start_x, start_y in (places[need] for need in needs[name]):
            start, middle = start_x + width, x - gap / 2
            curve = (
                f"M{start} {start_y + 11}C{middle} {start_y + 11} {middle} {y + 11} {x} {y + 11}"
            )
            add(svg, "path", d=curve, class_="edge")
    for name, (x, y) in places.items():
        node = add(svg, "g", class_="node")
        add(node, "title", shown(name))
        add(node, "rect", x=x, y=y, width=width, height=22, rx=4)
        add(node, "text", cut(labels.get(name, name), 60), x=x + 8, y=y + 15)


def canvas(parent: Element, width: float, height: float) -> Element:
    return add(parent, "svg", viewBox=f"0 0 {width} {height:.0f}", width=width, role="img")


def cut(text: str, length: int) -> str:
    text = shown(text)
    return text if len(text) <= length else text[: length - 1] + "…"
