"""report.html: one page with no scripts and no links out, whose size the input does not set."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from aurepro import __version__
from aurepro.data.frames import KEY, au_of, intensity_columns, occurrence_columns
from aurepro.facs import AU_NAMES
from aurepro.runtime.words import count, shorten
from aurepro.study.report import findings
from aurepro.study.verdict.trust import LEVELS

if TYPE_CHECKING:
    from aurepro.study.results import Study

MOST_TIMELINES = 4
MOST_LANES = 20
MOST_MISSES = 20
BINS = 200
SHORTEST_TIMELINE = 20  # frames
LANE_HEIGHT = 20


def render_report(study: "Study") -> str:
    """The page, with every piece of the user's text escaped."""
    environment = Environment(
        loader=PackageLoader("aurepro.study.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "au_of": au_of,
        "count": count,
        "shorten": shorten,
        "au_name": lambda au: AU_NAMES.get(au, ""),
        "number": lambda value, form="z.2f": "–" if pd.isna(value) else format(value, form),
        "percent": lambda share: f"{100 * np.clip(np.nan_to_num(share), 0, 1):.1f}%",
    }
    prior, subjects, coded = (
        study.model.prior,
        study.summary["subject"],
        findings.coded_frames(study),
    )
    groups = pd.DataFrame(prior.weights, [study.model.aus[k] for k in prior.columns])
    groups = groups / np.abs(groups.to_numpy()).max(initial=1)
    return environment.get_template("page.html.jinja").render(
        study=study,
        findings=findings,
        levels=LEVELS,
        version=__version__,
        n_sequences=len(study.summary),
        n_subjects=subjects[subjects != ""].nunique(),
        n_matched=int(coded.sum()),
        scores={
            (row.method, row.au, row.metric): row for row in study.assessment.table.itertuples()
        },
        occurrence=occurrence_columns(study.labels),
        intensity=intensity_columns(study.labels),
        gains=list(_gains(study).itertuples()),
        timelines=[_timeline(study, rows, coded) for rows in _chosen_sequences(study, coded)],
        groups=groups.loc[:, groups.abs().max() > 0.1],  # the others would be empty columns
        misses=findings.missed_runs(study),
        most_misses=MOST_MISSES,
    )


def _gains(study: "Study") -> pd.DataFrame:
    """Gains in F1, with their places on an axis from 0 to 1 whose middle is no gain."""
    gains = findings.mean_gains(study)
    ends = gains[["value", "low", "high"]]
    places = 0.5 + ends / (2.2 * np.abs(ends.to_numpy()).max(initial=0.05))
    return gains.assign(place=places.to_dict("records"))


def _chosen_sequences(study: "Study", coded: np.ndarray) -> list[np.ndarray]:
    """The rows of a few sequences: by turns the most and the least coded."""
    sequence = study.labels.groupby(KEY[:2], sort=False).ngroup().to_numpy()
    lengths = np.bincount(sequence)
    shares = np.bincount(sequence, coded) / lengths
    long = np.flatnonzero(lengths >= SHORTEST_TIMELINE)
    ranked = long[np.argsort(-shares[long], kind="stable")]
    by_turns = pd.unique(np.column_stack([ranked, ranked[::-1]]).ravel())
    return [np.flatnonzero(sequence == chosen) for chosen in by_turns[:MOST_TIMELINES]]


def _timeline(study: "Study", rows: np.ndarray, coded: np.ndarray) -> dict[str, Any]:
    """One sequence's probabilities, averaged over at most `BINS` stretches of frames."""
    keys, labels = study.labels[KEY].iloc[rows], study.labels.iloc[rows].drop(columns=KEY)
    frame = keys["frame"].to_numpy()
    # Bins hold equal numbers of measured frames, so a detector that skips frames leaves no holes.
    bins = frame.argsort().argsort() * min(BINS, len(rows)) // len(rows)
    means = labels.groupby(bins).mean()
    aus = [au for au in occurrence_columns(labels) if au not in study.model.unlearned]
    aus = sorted(aus, key=lambda au: study.assessment.aus["trust"][au] != "good")[:MOST_LANES]
    return {
        **keys.iloc[0],
        "first": frame.min(),
        "last": frame.max(),
        "n_coded": int(coded[rows].sum()),
        "n_frames": len(rows),
        "width": len(means),
        "coded": _area(pd.Series(coded[rows]).groupby(bins).max().astype(float)),
        "empty": _area(means.filter(like="_p").isna().all(axis=1).astype(float)),
        "lanes": {au: _area(means[f"{au}_p"]) for au in occurrence_columns(labels) if au in aus},
    }


def _area(shares: pd.Series) -> str:
    """An SVG path of steps, one unit wide each, that rise from the bottom of a lane."""
    heights = np.rint(LANE_HEIGHT * (1 - shares.fillna(0).to_numpy())).astype(int)
    starts = np.flatnonzero(np.diff(heights, prepend=-1))
    steps = zip(heights[starts], [*starts[1:], len(heights)])
    return f"M0 {LANE_HEIGHT}{''.join(f'V{y}H{x}' for y, x in steps)}V{LANE_HEIGHT}Z"
