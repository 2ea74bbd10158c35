"""Plots with one row for each arm or control: scores, and gains with their intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from audit.card.schema import RIVAL
from audit.report import canvas
from audit.report.canvas import GREY, INK, SHADE, arm_name, keyed, legend, note, panels, pen
from audit.report.page_one import deciding_rows
from audit.report.view import RunView
from audit.support.wording import shorten
from audit.verdict.comparison import Comparison

MOST_ROWS = 24


def deciding_plot(run: RunView) -> Figure:
    """Each arm's score on the left, and on the right its gain against the gain that was required."""
    arms = deciding_rows(run)
    figure, [scores, gains] = panels(2, 2, 1.15 + 0.3 * len(arms))
    _scores(run, scores, arms)
    for place, arm in enumerate(arms):
        if arm != RIVAL and (found := run.gain(arm)):
            _gain(run, gains, place, found, with_interval=True)
    _rows(scores, [_row_name(run, arm) for arm in arms])
    _rows(gains, [""] * len(arms))
    gains.tick_params(left=False)
    required_gain(run, gains, upright=True)
    canvas.score_axis(scores.xaxis, run.units)
    canvas.gain_axis(gains.xaxis, run.units, arm_name(run, RIVAL))
    legend(figure)
    return figure


def arms_plot(run: RunView) -> Figure:
    """Every arm's gain over the rival."""
    shown = [found for arm in run.arms if arm != RIVAL and (found := run.gain(arm))][:MOST_ROWS]
    figure, ax = _gains(run, [(_row_name(run, found.arm), found) for found in shown])
    required_gain(run, ax, upright=True)
    canvas.gain_axis(ax.xaxis, run.units, arm_name(run, RIVAL))
    legend(figure)
    return figure


def controls_plot(run: RunView) -> Figure:
    controlled = {name: run.gains[run.judged, run.card.deciding, name] for name in run.card.controls}
    rows = [("no control", run.results.comparison), *((shorten(name, 32), found) for name, found in controlled.items())]
    figure, ax = _gains(run, rows)
    for place, name in enumerate(controlled, 1):
        most = run.card.controls[name].max_gain
        mark = ax.plot([most, most], [place - 0.35, place + 0.35], color=INK, linestyle="--", linewidth=1)
        keyed(mark, "the most that the card allows")
    ax.axvline(0, color=GREY, linewidth=0.7)
    canvas.gain_axis(ax.xaxis, run.units, arm_name(run, RIVAL))
    legend(figure)
    return figure


def required_gain(run: RunView, ax: Axes, upright: bool) -> None:
    """A line at no gain, a dashed one at the required gain, and shade where the gain is enough."""
    least = run.card.stop_rule.least_gain
    line, span = (ax.axvline, ax.axvspan) if upright else (ax.axhline, ax.axhspan)
    line(0, color=GREY, linewidth=0.7)
    keyed(line(least, color=INK, linestyle="--", linewidth=1), f"required gain: {run.units.threshold(least)}")
    low, high = sorted(ax.dataLim.intervalx if upright else ax.dataLim.intervaly)
    low, high = min(low, 0), max(high, least)
    margin = 0.15 * (high - low) or 0.01
    span(least, high + margin, color=SHADE, zorder=0, linewidth=0)
    (ax.set_xlim if upright else ax.set_ylim)(low - margin, high + margin)


def _row_name(run: RunView, arm: str) -> str:
    name = arm_name(run, arm, 22)
    if arm in run.extra_arms:
        return f"{name} (for reference)"
    if run.results.ranking and arm != RIVAL:
        place = run.candidates.index(arm)
        return f"{place + 1}. {name}: {run.results.ranking.candidates[place].verdict}"
    return name


def _rows(ax: Axes, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.55, -0.75)


def _scores(run: RunView, ax: Axes, arms: Sequence[str]) -> None:
    for place, arm in enumerate(arms):
        style, score = pen(run, arm), run.score(arm)
        if (before := run.untrained.get((arm, run.card.deciding))) is not None:
            keyed(ax.plot([before], [place], "x", color=INK, markersize=4.5), "before training")
        if score is None:
            _no_value(ax, place)
            continue
        seeds = [value for value in run.seeds(arm).values() if value is not None]
        if len(seeds) > 1:
            ax.plot(seeds, np.full(len(seeds), place), linestyle="", markerfacecolor="none", alpha=0.7, **style)
        ax.plot([score], [place], markersize=6.5, markeredgecolor="white", markeredgewidth=0.6, **style)
        bound = "≤ " if run.is_bound(arm) else ""
        note(ax, bound + run.units.score(score), (score, place))
    canvas.floors(run, ax, run.card.deciding, upright=True)
    ax.margins(x=0.12)


def _gains(run: RunView, rows: Sequence[tuple[str, Comparison]]) -> tuple[Figure, Axes]:
    figure, [ax] = panels(1, 1, 0.9 + 0.34 * len(rows))
    for place, (_, found) in enumerate(rows):
        _gain(run, ax, place, found, with_interval=False)
    _rows(ax, [label for label, _ in rows])
    ax.margins(x=0.08)
    return figure, ax


def _gain(run: RunView, ax: Axes, place: int, found: Comparison, with_interval: bool) -> None:
    if found.gain is None:
        _no_value(ax, place)
        return
    style, units = pen(run, found.arm), run.units
    text = units.figure(found.gain, signed=True)
    if ends := units.ends(found):
        ax.plot(ends, [place, place], color=style["color"], linewidth=2.2, marker="|", markersize=7)
        if with_interval and ends[0] != ends[1]:
            text += f" ({units.interval(found)})"
    ax.plot([found.gain], [place], markersize=6.5, markeredgecolor="white", markeredgewidth=0.6, **style)
    note(ax, text, (found.gain, place))


def _no_value(ax: Axes, place: int) -> None:
    ax.text(0.5, place, "no value", transform=ax.get_yaxis_transform(), ha="center", va="center")
