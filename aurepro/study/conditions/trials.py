"""trials.csv: what the labels show in each trial."""

from pathlib import Path

import numpy as np
import pandas as pd

from aurepro.coder.model import Model
from aurepro.data.events import runs
from aurepro.data.frames import INTENSITY, au_column, au_of, code_columns
from aurepro.data.trials import Trials
from aurepro.study.labels import count_events, group_means, rates

HEADERS = {
    "trials.csv": b"subject,sequence,condition,start,end,au,rate,",
    "effects.csv": b"au,condition,versus,value,",
}


def earlier_results(out: Path) -> list[str]:
    """A folder's trials.csv and effects.csv, unless they are a user's own files of those names."""
    ours = []
    for name, header in HEADERS.items():
        if (out / name).is_file():
            with (out / name).open("rb") as file:
                if file.read(len(header)) == header:
                    ours.append(name)
    return ours


def trial_table(labels: pd.DataFrame, model: Model, trials: Trials) -> pd.DataFrame:
    """A row per trial and AU. An event that crosses a trial's edge counts with its part inside."""
    size, trial = len(trials.table), trials.trial
    shares, nothing = rates(labels, model, trials.rows, trial, size), np.full(size, np.nan)
    begins = np.r_[trials.onset, np.nan][np.searchsorted(trial, np.arange(size))]

    def values(column: str) -> np.ndarray:
        if column not in labels:
            return np.full(len(trial), np.nan)
        return labels[column].to_numpy()[trials.rows]

    tables = []
    for au in dict.fromkeys(map(au_of, code_columns(labels))):
        rated, rate = au_column(au, INTENSITY), shares.get(au, nothing)
        first, last = runs(values(au) == 1, trials.follows)
        first, last = (edge[~np.isnan(rate)[trial[edge]]] for edge in (first, last))
        onset = nothing.copy()
        np.fmin.at(onset, trial[first], trials.onset[first])
        intensity = group_means(trial, values(rated), size)
        if rated in model.unlearned:
            intensity[group_means(trial, values(f"{rated}_coded"), size) < 1] = np.nan
        measures = {
            "au": au,
            "rate": rate,
            "intensity": intensity,
            "events": count_events(trial[first], rate),
            "duration": group_means(trial[first], trials.offset[last] - trials.onset[first], size),
            "latency": onset - begins,
            "coded": group_means(trial, values(f"{au if au in labels else rated}_coded"), size),
        }
        tables.append(pd.DataFrame(measures))
    table = pd.concat(tables).sort_index(kind="stable").round(4)
    return trials.table.join(table).reset_index(drop=True)
