"""The contents of labels.csv and summary.csv."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from aurepro.data.detectors import feature_columns
from aurepro.data.frames import KEY, occurrence_columns
from aurepro.runtime.outputs import escape_text

CHUNK_ROWS = 50_000
# Every label is a whole number of thousandths from 0 to 5, so its text can be looked up.
# Formatting each number, as `DataFrame.to_csv` does, would be most of `apply`'s time.
THOUSANDTHS = pa.array([*(f"{step / 1000:g}" for step in range(5001)), ""])


def label_header(labels: pd.DataFrame) -> bytes:
    """The first line of labels.csv."""
    return f"{','.join([*KEY, *labels.columns])}\n".encode()


def label_lines(frames: pd.DataFrame, labels: pd.DataFrame) -> Iterator[bytes]:
    """The other lines of labels.csv."""
    for start in range(0, len(frames), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        cells = [_id_cells(frames[key].iloc[rows]) for key in KEY[:2]]
        cells.append(pa.array(frames["frame"].to_numpy()[rows]).cast(pa.string()))
        values = np.ascontiguousarray(labels.iloc[rows].to_numpy(np.float32).T)
        steps = np.fmin(np.rint(values * 1000), len(THOUSANDTHS) - 1).astype(np.int16)
        cells += [THOUSANDTHS.take(column) for column in steps]
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "")
        lines = pc.binary_join_element_wise(*cells, ",").cast(pa.binary())
        yield from lines.to_numpy(zero_copy_only=False)


def _id_cells(ids: pd.Series) -> pa.Array:
    which, names = pd.factorize(ids)
    cells = [
        '"{}"'.format(name.replace('"', '""')) if re.search(r'[",;\t\r\n]', name) else name
        for name in escape_text(pd.Series(names))
    ]
    return pa.array(cells, pa.string()).take(which)


def summarise(
    frames: pd.DataFrame, labels: pd.DataFrame, unlearned: Collection[str]
) -> pd.DataFrame:
    """The share of each sequence's frames that show each AU, as the mean of its probabilities.

    Labels would overcount rare AUs, because their thresholds are chosen for F1.
    """
    aus = occurrence_columns(labels)
    chances = labels[[f"{au}_p" for au in aus]].set_axis(aus, axis=1).astype(float)
    chances = chances.assign(**{au: np.nan for au in aus if au in unlearned})
    usable = frames[feature_columns(frames)[0]].notna()  # readers make the other frames all NaN
    sequences = chances.assign(usable=usable).groupby([frames[key] for key in KEY[:2]])
    counts = sequences["usable"].agg(frames="size", usable_frames="sum")
    return counts.join(sequences[aus].mean().round(4)).reset_index()
