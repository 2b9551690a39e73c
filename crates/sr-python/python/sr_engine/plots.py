"""Plots of a fit. They need matplotlib: `pip install "sr-engine[plots]"`.

Each function draws on `ax`, or else on a new figure, and returns the axes.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError('plots need matplotlib: pip install "sr-engine[plots]"') from error

from ._columns import Array
from ._errors import InputError
from ._model import Model
from ._report import Report
from ._system import ResidualTest, System
from ._tables import Data

__all__ = ["correlations", "curve", "errors", "predictions", "residuals", "simulation", "stability"]

#: More points are drawn as one image, which keeps a PDF or SVG small.
_MOST_POINTS = 5000
_MOST_BARS = 25
_GUIDE: dict[str, Any] = {"color": "0.4", "linestyle": "--", "linewidth": 1}


def _labelled(ax: Axes | None, x: str, y: str) -> Axes:
    # A column's name is text, even with dollar signs in it.
    ax = ax or pyplot.subplots(layout="constrained")[1]
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


def _dots(ax: Axes, x: Array, y: Array, **style: Any) -> None:
    is_dense = len(x) > _MOST_POINTS
    ax.plot(x, y, "," if is_dense else ".", rasterized=is_dense, **style)


def _legend(ax: Axes, lines: list[Any], names: Iterable[str], title: str | None = None) -> None:
    # A legend leaves out a label that begins with an underscore.
    legend = ax.legend(lines, ["."] * len(lines), title=title)
    legend.get_title().set_parse_math(False)
    for label, name in zip(legend.get_texts(), names, strict=True):
        label.set(text=name, parse_math=False)


def curve(
    model: Model, X: Data, y: Any = None, *, along: str | None = None, ax: Axes | None = None
) -> Axes:
    """The data with the fitted curve and its 95% confidence band, `along` one numeric input.

    A categorical input of up to six levels gives a curve for each. Any other input is held at its
    median or its commonest level, and the rows are moved there with their residuals. An axis is
    logarithmic where the data span decades.
    """
    if along is None:
        inputs = model._inner.numeric_columns()
        if len(inputs) != 1:
            raise InputError(f"along: name one of the model's numeric inputs, which are {inputs}")
        along = inputs[0]
    plot = model._inner.curves(model._columns(X, y).blocks, along)
    ax = _labelled(ax, along, model.target)
    ax.set_xscale("log" if plot["is_logarithmic"][0] else "linear")
    ax.set_yscale("log" if plot["is_logarithmic"][1] else "linear")
    lines = []
    for _, x, measured, values, band in plot["curves"]:
        lines += ax.plot(plot["grid"], values)
        colour = lines[-1].get_color()
        _dots(ax, x, measured, color=colour)
        if band is not None:
            ax.fill_between(plot["grid"], *band, color=colour, alpha=0.2, linewidth=0)
    if plot["group"] is not None:
        _legend(ax, lines, [level for level, *_ in plot["curves"]], plot["group"])
    if plot["held"]:
        ax.set_title(f"rows moved to {', '.join(plot['held'])}", parse_math=False, size="medium")
    return ax


def errors(report: Report, *, by: str = "size", ax: Axes | None = None) -> Axes:
    """The RMSE of each model by its `size`, or by its `complexity` with the Pareto front."""
    if by not in ("size", "complexity"):
        raise InputError(f"by: expected 'size' or 'complexity', not {by!r}")

    def place(model: Model) -> tuple[int, float]:
        return len(model.terms) if by == "size" else model.complexity, model.rmse

    leaders = list({len(model.terms): model for model in reversed(report.models)}.values())[::-1]
    line = leaders if by == "size" else report.pareto_front
    ax = _labelled(ax, "terms" if by == "size" else by, "RMSE")
    steps = "default" if by == "size" else "steps-post"
    ax.plot(*zip(*map(place, line), strict=True), ".-", drawstyle=steps, label="fit")
    drawn = {id(model) for model in line}
    if others := [place(model) for model in report.models if id(model) not in drawn]:
        ax.plot(*zip(*others, strict=True), ".", color="0.6", label="other models")
    if by == "size" and report.best.cv_rmse is not None:
        sizes = [len(model.terms) for model in leaders]
        scores = [model.cv_rmse for model in leaders]
        ax.plot(sizes, np.array(scores, dtype=float), ".-", label="cross-validation")
    ax.plot(*place(report.best), "ko", markersize=12, fillstyle="none", label="chosen")
    ax.set_yscale("log" if all(model.rss > 0 for model in report.models) else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def predictions(model: Model, X: Data, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Predicted against measured."""
    measured, predicted = model._compared(model._columns(X, y))
    ax = _labelled(ax, f"measured {model.target}", f"predicted {model.target}")
    _dots(ax, measured, predicted)
    ends = [np.nanmin(measured), np.nanmax(measured)]
    ax.plot(ends, ends, **_GUIDE)
    return ax


def residuals(model: Model, X: Data, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Residuals against predicted."""
    measured, predicted = model._compared(model._columns(X, y))
    ax = _labelled(ax, f"predicted {model.target}", "measured − predicted")
    _dots(ax, predicted, measured - predicted)
    ax.axhline(0, **_GUIDE)
    return ax


def stability(report: Report, *, ax: Axes | None = None) -> Axes:
    """The share of the bootstrap samples that chose each term. Those of the model are coloured."""
    if report.stability is None:
        raise InputError("the fit drew no samples; give it bootstrap=200")
    chosen = report.best.terms
    ranked = enumerate(report.stability.frequencies.items())
    shares = {term: share for rank, (term, share) in ranked if rank < _MOST_BARS or term in chosen}
    ax = _labelled(ax, f"share of {report.stability.samples} samples", "")
    colours = ["C0" if term in chosen else "0.6" for term in shares]
    ax.barh(range(len(shares)), list(shares.values()), color=colours)
    ax.set_yticks(range(len(shares)), list(shares), parse_math=False)
    ax.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.5))
    return ax


def simulation(
    system: System, X: Data, y: Data = None, *, t: Any = None, ax: Axes | None = None
) -> Axes:
    """The free run of each output, and its measurements as dots."""
    columns = system._columns(X, y, t, pads=True)
    runs = system._run(columns, None)
    clock = system._time
    times = np.arange(columns.rows, dtype=float) if clock is None else columns.numbers(clock)
    ax = _labelled(ax, clock or "row", "")
    lines = []
    for output, (values, _, _) in zip(system.equations, runs, strict=True):
        lines += ax.plot(times, values)
        _dots(ax, times, columns.numbers(output), color=lines[-1].get_color(), alpha=0.4)
    _legend(ax, lines, system.equations)
    return ax


def correlations(test: ResidualTest, *, ax: Axes | None = None) -> Axes:
    """One of `System.residual_tests`, with its 95% band."""
    ax = _labelled(ax, "lag k", f"correlation of {test.name}")
    ax.axhspan(-test.band, test.band, color="0.9")
    ax.bar(test.lags, test.correlations)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
