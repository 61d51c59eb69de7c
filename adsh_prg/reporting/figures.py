"""The kinds of figure. Classes come ordered from the most labels to the fewest."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

STYLE: Any = {
    "text.parse_math": False,  # A class may be called "$5".
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",  # The browser has fonts for every script.
    "svg.hashsalt": "adsh_prg",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_WIDTH = 9.6  # inches
_MOST_LINES = 12
_LONGEST_NAME = 20
_FEWEST_ANSWERS = 10  # whose accuracy is worth drawing
_GREY = "#9aa3ad"

Curve = tuple[Sequence[int], np.ndarray]  # steps, and values as [runs, steps]


def bars(names: Sequence[str], panels: Mapping[str, Sequence[int]]) -> Figure:
    figure, axes = _figure(1 + 1.5 * len(panels), len(panels), sharex=True)
    for panel, (title, counts) in zip(axes, panels.items(), strict=True):
        _count_bars(panel, counts, title)
    _name_classes(axes[-1].xaxis, names, most=50)
    return figure


def recall(
    names: Sequence[str], counts: Sequence[int], recalls: Mapping[str, Any], scored: Any
) -> Figure:
    """Recall per class of one or several methods, over the scored and the labelled counts."""
    figure, (top, middle, bottom) = _figure(5.2, 3, sharex=True, height_ratios=[3, 1, 1])
    width = 0.8 / len(recalls)
    for number, (label, values) in enumerate(recalls.items()):
        positions = np.arange(len(names)) - 0.4 + width * (number + 0.5)
        if len(names) * len(recalls) <= 200:
            top.bar(positions, values, width, label=_shown(label, 60))
        else:
            top.plot(values, ".", label=_shown(label, 60))
    for position in np.flatnonzero(np.isnan(list(recalls.values())).all(0)):
        top.plot(position, 0.04, "x", color=_GREY)
    top.set(ylim=(0, 1.02), ylabel="recall")
    top.yaxis.set_major_formatter(PercentFormatter(1))
    if len(recalls) > 1:
        figure.legend(loc="outside upper center", ncols=min(6, len(recalls)))
    _count_bars(middle, scored, "scored on")
    _count_bars(bottom, counts, "labels")
    _name_classes(bottom.xaxis, names, most=50)
    return figure


def curves(panels: Mapping[str, Mapping[str, Curve]]) -> Figure:
    """A panel per quantity. Several runs show as their mean, within a band of their range."""
    figure, axes = _figure(3.6, 1, len(panels))
    for panel, (title, lines) in zip(axes, panels.items(), strict=True):
        for label, (steps, values) in lines.items():
            marker = "o" if len(steps) < 3 else None
            dashes = "--" if label == "accuracy" else "-"  # It often lies on the balanced one.
            (line,) = panel.plot(
                steps, values.mean(0), dashes, marker=marker, label=_shown(label, 60)
            )
            band = values.min(0), values.max(0)
            panel.fill_between(steps, *band, color=line.get_color(), alpha=0.12, linewidth=0)
        panel.set(xlabel="step", ylabel=title)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if title != "loss":
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.legend(
            **({"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(axes) == 1 else {})
        )
    return figure


def learning_curve(label_counts: Sequence[int], scores: Sequence[float]) -> Figure:
    """Rounds stand in their order, since a later one may have fewer labels."""
    figure, (panel,) = _figure(3.2)
    panel.plot(scores, marker="o")
    _name_classes(panel.xaxis, [f"{count:,}" for count in label_counts], most=20)
    panel.set(xlabel="training labels in each round", ylabel="balanced accuracy")
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def acceptance(confidences: np.ndarray, is_right: np.ndarray) -> Figure:
    """The accuracy of the surest answers, against their share of all."""
    figure, (panel,) = _figure(3.2)
    counts = np.arange(1, len(is_right) + 1)
    accuracy = np.cumsum(is_right[np.argsort(-confidences, kind="stable")]) / counts
    shown = counts >= min(_FEWEST_ANSWERS, len(counts))
    panel.plot(counts[shown] / len(counts), accuracy[shown])
    panel.set(xlim=(0, 1.01), xlabel="share accepted, from the surest", ylabel="accuracy of those")
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def precision_recall(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """A line for each class, from its recalls and its precisions."""
    figure, (panel,) = _figure(3.6)
    colours = matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, len(curves)))
    lines = [
        panel.plot(*curve, color=colour, marker=".", markersize=3)[0]
        for curve, colour in zip(curves.values(), colours, strict=True)
    ]
    panel.set(xlim=(0, 1.01), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(lines, list(map(_shown, curves)), loc="outside right upper")
    return figure


def over_time(names: Sequence[str], steps: Sequence[int], values: np.ndarray, title: str) -> Figure:
    """`values` is [steps, K]: a line per class, or with many classes a row of colour each."""
    few = len(names) <= _MOST_LINES
    figure, (panel,) = _figure(3.4 if few else 5.6)
    if few:
        colours = matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, len(names)))
        marker = "o" if len(steps) < 3 else "."
        lines = [
            panel.plot(steps, column, color=colour, marker=marker, markersize=3)[0]
            for column, colour in zip(values.T, colours, strict=True)
        ]
        figure.legend(lines, [_shown(name) for name in names], loc="outside right upper")
        panel.set_ylabel(title)
    else:
        extent = (
            2 * steps[0] - steps[1] if len(steps) > 1 else 0,
            steps[-1],
            len(names) - 0.5,
            -0.5,
        )
        image = panel.imshow(
            values.T, aspect="auto", extent=extent, interpolation="none", vmin=0, vmax=1
        )
        figure.colorbar(image, label=title)
        _name_classes(panel.yaxis, names, most=25)
    panel.set_xlabel("step")
    return figure


def matrix(
    names: Sequence[str], values: np.ndarray, rows: str, columns: str, ratios: bool = False
) -> Figure:
    """A [K, K] heat map. With many classes, or with `ratios`, colour follows the logarithm."""
    figure, (panel,) = _figure(5 if len(names) <= 20 else 7.5)
    figure.set_layout_engine("compressed")
    positive = values[values > 0]
    logarithmic = (ratios or len(names) > 20) and len(np.unique(positive)) > 1
    norm = LogNorm(positive.min() / 3) if logarithmic else Normalize(0, max(1, values.max()))
    image = panel.imshow(values, cmap="Blues", norm=norm, interpolation="none")
    scale = figure.colorbar(image, shrink=0.8, format="%g")
    scale.ax.minorticks_off()
    if logarithmic:
        scale.set_ticks(
            [float(f"{x:.2g}") for x in np.geomspace(positive.min(), positive.max(), 5)]
        )
    if len(names) <= _MOST_LINES:
        for (row, column), value in np.ndenumerate(values):
            text = f"{value:.2f}" if 0 < value < 10 and value % 1 else f"{value:.0f}"
            colour = "white" if value and norm(value) > 0.6 else "black"
            if value:
                panel.text(column, row, text, ha="center", va="center", size=7, c=colour)
    panel.set(xlabel=columns, ylabel=rows)
    _name_classes(panel.xaxis, names, most=25, inches=4)
    _name_classes(panel.yaxis, names, most=25)
    return figure


def image_rows(rows: Mapping[str, np.ndarray]) -> Figure:
    """Each row is uint8 [N, H, W, C]."""
    figure, axes = _figure(0.95 * len(rows), len(rows))
    for panel, (title, images) in zip(axes, rows.items(), strict=True):
        gap = [(0, 0), (0, 0), (0, max(1, images.shape[2] // 12)), (0, 0)]
        strip = np.hstack(list(np.pad(images, gap, constant_values=255)))
        panel.imshow(np.broadcast_to(strip, (*strip.shape[:2], 3)), interpolation="none")
        panel.set(xticks=[], yticks=[], ylabel=title, frame_on=False)
    return figure


def _figure(height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((_WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def _count_bars(panel: Any, counts: Sequence[int], title: str) -> None:
    drawn = panel.bar(range(len(counts)), counts, color=_GREY)
    if len(counts) <= 20:
        panel.bar_label(drawn, fmt="{:,.0f}", size=9)
    panel.margins(x=0.01, y=0.3)
    panel.set_ylabel(title)
    panel.yaxis.set_major_locator(MaxNLocator(3, integer=True))


def _name_classes(axis: Any, names: Sequence[str], most: int, inches: float = _WIDTH) -> None:
    positions = range(0, len(names), math.ceil(len(names) / most))
    shown = [_shown(names[position]) for position in positions]
    crowded = axis.axis_name == "x" and len(shown) * (max(map(len, shown)) + 1) > 11 * inches
    axis.set_ticks(
        positions, shown, rotation=90 if crowded else 0, size=8 if len(shown) > 20 else 10
    )


def _shown(name: str, longest: int = _LONGEST_NAME) -> str:
    printable = "".join(char if char.isprintable() else " " for char in name)
    return printable if len(printable) <= longest else f"{printable[: longest - 1]}…"
