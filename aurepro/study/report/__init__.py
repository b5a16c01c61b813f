"""report.html: one page with no scripts and no links out, whose size the input does not set."""

from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from aurepro import __version__
from aurepro.data.frames import KEY, intensity_columns, occurrence_columns
from aurepro.facs import AU_NAMES
from aurepro.study.report import findings
from aurepro.study.report.findings import Run
from aurepro.study.verdict.trust import LEVELS

MOST_TIMELINES = 4
MOST_LANES = 20
MOST_MISSES = 20
BINS = 200
SHORTEST_TIMELINE = 20  # frames
LANE_HEIGHT = 20


def render_report(run: Run) -> str:
    """The page, with every piece of the user's text escaped."""
    environment = Environment(
        loader=PackageLoader("aurepro.study.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": findings.count,
        "shorten": findings.shorten,
        "au_name": lambda au: AU_NAMES.get(au, ""),
        "number": lambda value, form="z.2f": "–" if pd.isna(value) else format(value, form),
        "percent": lambda share: f"{100 * np.clip(np.nan_to_num(share), 0, 1):.1f}%",
    }
    frames, groups = run.joined.frames, run.coder.groups()
    groups = groups / np.abs(groups.to_numpy()).max(initial=1)
    return environment.get_template("page.html.jinja").render(
        run=run,
        findings=findings,
        levels=LEVELS,
        version=__version__,
        n_sequences=len(frames[KEY[:2]].drop_duplicates()),
        n_subjects=frames["subject"][frames["subject"] != ""].nunique(),
        scores={(row.method, row.au, row.metric): row for row in run.verdict.table.itertuples()},
        occurrence=occurrence_columns(run.labels),
        intensity=intensity_columns(run.labels),
        gains=list(_gains(run).itertuples()),
        timelines=[_timeline(run, rows) for rows in _chosen_sequences(run)],
        groups=groups.loc[:, groups.abs().max() > 0.1],  # the others would be empty columns
        misses=findings.missed_runs(run),
        most_misses=MOST_MISSES,
    )


def _gains(run: Run) -> pd.DataFrame:
    """Gains in F1, with their places on an axis from 0 to 1 whose middle is no gain."""
    gains = findings.mean_gains(run)
    ends = gains[["value", "low", "high"]]
    places = 0.5 + ends / (2.2 * np.abs(ends.to_numpy()).max(initial=0.05))
    return gains.assign(place=places.to_dict("records"))


def _chosen_sequences(run: Run) -> list[np.ndarray]:
    """The rows of a few sequences: by turns the most and the least coded."""
    frames = run.joined.frames
    sequence = frames.groupby(KEY[:2], sort=False).ngroup().to_numpy()
    lengths = np.bincount(sequence)
    shares = np.bincount(sequence, run.joined.codes.notna().any(axis=1)) / lengths
    long = np.flatnonzero(lengths >= SHORTEST_TIMELINE)
    ranked = long[np.argsort(-shares[long], kind="stable")]
    by_turns = pd.unique(np.column_stack([ranked, ranked[::-1]]).ravel())
    return [np.flatnonzero(sequence == chosen) for chosen in by_turns[:MOST_TIMELINES]]


def _timeline(run: Run, rows: np.ndarray) -> dict[str, Any]:
    """One sequence's probabilities, averaged over at most `BINS` stretches of frames."""
    keys, labels = run.joined.frames[KEY].iloc[rows], run.labels.iloc[rows]
    frame = keys["frame"].to_numpy()
    # Bins hold equal numbers of measured frames, so a detector that skips frames leaves no holes.
    bins = frame.argsort().argsort() * min(BINS, len(rows)) // len(rows)
    means = labels.groupby(bins).mean()
    aus = [au for au in occurrence_columns(labels) if au not in run.coder.unlearned_]
    aus = sorted(aus, key=lambda au: run.verdict.aus["trust"][au] != "good")[:MOST_LANES]
    coded = run.joined.codes.iloc[rows].notna().any(axis=1)
    return {
        **keys.iloc[0],
        "first": frame.min(),
        "last": frame.max(),
        "n_coded": int(coded.sum()),
        "n_frames": len(rows),
        "width": len(means),
        "coded": _area(coded.groupby(bins).max().astype(float)),
        "empty": _area(means.filter(like="_p").isna().all(axis=1).astype(float)),
        "lanes": {au: _area(means[f"{au}_p"]) for au in occurrence_columns(labels) if au in aus},
    }


def _area(shares: pd.Series) -> str:
    """An SVG path of steps, one unit wide each, that rise from the bottom of a lane."""
    heights = np.rint(LANE_HEIGHT * (1 - shares.fillna(0).to_numpy())).astype(int)
    starts = np.flatnonzero(np.diff(heights, prepend=-1))
    steps = zip(heights[starts], [*starts[1:], len(heights)])
    return f"M0 {LANE_HEIGHT}{''.join(f'V{y}H{x}' for y, x in steps)}V{LANE_HEIGHT}Z"
