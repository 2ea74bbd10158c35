"""The same comparison at several sizes."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from audit.card.schema import RIVAL
from audit.report import canvas
from audit.report.canvas import GREY, INK, arm_name, keyed, legend, note, panels, pen, score_name
from audit.report.gain_plots import required_gain
from audit.report.view import RunView
from audit.support.wording import short_amount
from audit.verdict.comparison import RungGain

MOST_LABELS = 7  # More rungs than this are too close for a label each.


def ladder_plot(run: RunView) -> Figure:
    """Both scores at each size on the left, and on the right the gain with its interval."""
    assert run.results.ladder is not None
    rungs = run.results.ladder.rungs
    figure, [scores, gains] = panels(2, 2, 2.3)
    by_compute = all(rung.flops for rung in rungs)
    places = [rung.flops if by_compute and rung.flops else rung.size for rung in rungs]
    for arm in run.pair:
        means = [run.score_at(rung, arm) for rung in run.evidence.rungs]
        dashes = "--" if arm == RIVAL else "-"
        keyed(scores.plot(places, _numbers(means), linestyle=dashes, **pen(run, arm)), score_name(run, arm))
    before = [run.untrained_at(rung) for rung in run.evidence.rungs]
    if any(score is not None for score in before):
        keyed(scores.plot(places, _numbers(before), "x", color=INK, markersize=4.5), "before training")
    canvas.floors(run, scores, run.card.deciding)
    scores.margins(y=0.08)
    _gains(run, gains, places, rungs)
    required_gain(run, gains, upright=False)
    if by_compute:
        labels = [
            f"{rung.flops:.1e}\n({short_amount(rung.size)})".replace("e+0", "e").replace("e+", "e") for rung in rungs
        ]
        title = "Training compute in FLOPs (parameters)"
    else:
        labels, title = [short_amount(rung.size) for rung in rungs], "Model size (parameters)"
    step = 1 if len(rungs) <= MOST_LABELS else 2
    for ax in (scores, gains):
        canvas.log_axis(ax, places[::-step], labels[::-step], title)
        ax.set_xlim(min(places) / 1.5, max(places) * 1.5)
    canvas.score_axis(scores.yaxis, run.units)
    canvas.gain_axis(gains.yaxis, run.units, arm_name(run, RIVAL))
    legend(figure)
    return figure


def _numbers(values: Sequence[float | None]) -> list[float]:
    return [float("nan") if value is None else value for value in values]


def _gains(run: RunView, ax: Axes, places: Sequence[float], rungs: Sequence[RungGain]) -> None:
    style = pen(run, run.judged)
    trend = [(place, rung.gain) for place, rung in zip(places, rungs, strict=True) if rung.usable]
    ax.plot([place for place, _ in trend], _numbers([gain for _, gain in trend]), color=style["color"], linewidth=0.8)
    for place, rung in zip(places, rungs, strict=True):
        if rung.gain is None:
            ax.text(place, 0.5, "no value", transform=ax.get_xaxis_transform(), rotation=90, ha="center", va="center")
            continue
        colour = style["color"] if rung.usable else GREY
        ends = run.units.ends(rung)
        if ends:
            ax.plot([place, place], ends, color=colour, linewidth=1.8, marker="_", markersize=7)
        if rung.usable:
            ax.plot([place], [rung.gain], markersize=5.5, markeredgecolor="white", markeredgewidth=0.6, **style)
        else:
            keyed(ax.plot([place], [rung.gain], "o", color=GREY, markerfacecolor="white"), "left out of the trend")
        if len(rungs) <= MOST_LABELS or rung is rungs[-1]:
            top = ends[1] if ends else rung.gain
            weight = "bold" if rung is rungs[-1] else "normal"
            note(ax, run.units.figure(rung.gain, signed=True), (place, top), above=5, weight=weight)
