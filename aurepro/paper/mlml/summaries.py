"""Held-out predictions as scores, paired gains and curves over the share of labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from aurepro.evaluation import Estimate, mean_metric, score
from aurepro.evaluation.names import METHOD_NAMES, METRIC_NAMES
from aurepro.plots.theme import GREY, METHOD_COLORS
from aurepro.runtime.arrays import FloatArray, Labels

SPREAD = "SD"


def score_masks(
    metric: str,
    truth: Labels,
    held_out: FloatArray,
    groups: np.ndarray,
    aus: Sequence[str],
    seed: int,
) -> pd.DataFrame:
    """`score` averaged over masks, and a row for the standard deviation of their mean scores."""
    rows = score(truth, held_out, groups, aus, [metric], seed)
    if len(held_out) > 1:
        spread = np.std([mean_metric(metric, truth, each) for each in held_out], ddof=1)
        rows.loc[len(rows)] = [metric, SPREAD, spread, np.nan, np.nan]
    return rows


def f1_curve(
    truth: Labels,
    predicted: Mapping[float, FloatArray],
    groups: np.ndarray,
    aus: Sequence[str],
    seed: int,
) -> pd.DataFrame:
    """The mean F1 at each share of the labels, as rows for `plot_curve`."""
    rows = [
        score(truth, each, groups, aus, seed=seed).assign(setting=share)
        for share, each in predicted.items()
    ]
    return pd.concat(rows).query("au == 'mean'").rename(columns={"value": "measured"})


def hardest_to_beat(gains: Mapping[str, Estimate]) -> str:
    """The rival that decides whether all are beaten: one that wins, or else the least sure gain."""
    return min(gains, key=lambda rival: (gains[rival].high >= 0, gains[rival].low))


def masks_led(metric: str, truth: Labels, new: FloatArray, old: FloatArray) -> str:
    """A remark on a claim. Its interval holds the masks fixed, so say whether they agree."""
    leads = [
        mean_metric(metric, truth, a) > mean_metric(metric, truth, b) for a, b in zip(new, old)
    ]
    return f"it leads under {sum(leads)} of {len(leads)} masks" if len(leads) > 1 else ""


def percent(share: float) -> str:
    """A share of the labels, in as few digits as it needs."""
    return f"{100 * share:g}%"


def in_points(gain: Estimate) -> str:
    """A gain and its interval, in percentage points."""
    return "{:+z.1f} [{:+z.1f}, {:+z.1f}]".format(*(100 * x for x in gain))


def plot_curve(ax: Axes, rows: pd.DataFrame, value: str = "measured", **style: Any) -> None:
    """Draw a column of scorecard rows against the share of labels; ours get their interval."""
    rows = rows.assign(percent=100 * rows["setting"].astype(float)).sort_values("percent")
    rows = rows.dropna(subset=value)
    if rows.empty:
        return
    (line,) = ax.plot(rows["percent"], 100 * rows[value], marker="o", markersize=4, **style)
    if value != "printed":
        low, high = 100 * rows["low"], 100 * rows["high"]
        ax.fill_between(rows["percent"], low, high, color=line.get_color(), alpha=0.13, linewidth=0)
    ax.set(xscale="log", xlabel="Training labels provided (%)")
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
    ax.minorticks_off()


def plot_methods(means: pd.DataFrame, always_present: float) -> Figure:
    """Each method's mean F1 and AP against the share of labels, and the F1 that comes for free."""
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8))
    for ax, metric in zip(axes, ("f1", "ap")):
        for method, rows in means[means["metric"] == metric].groupby("method"):
            plot_curve(ax, rows, color=METHOD_COLORS[method], label=METHOD_NAMES[method])
        ax.set(ylabel=f"{METRIC_NAMES[metric]} (%)")
    axes[0].axhline(100 * always_present, color=GREY, ls=":", label=METHOD_NAMES["always-present"])
    axes[1].legend(*axes[0].get_legend_handles_labels(), loc="center left", bbox_to_anchor=(1, 0.5))
    return figure
