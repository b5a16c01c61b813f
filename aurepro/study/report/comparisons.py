"""effects.csv as small charts. Which rows are shown never depends on what they found."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.frames import is_intensity
from aurepro.runtime.words import count, shorten

MOST_CONDITIONS, MOST_ROWS = 12, 400
ALL_PAIRS_UP_TO = 4  # conditions. More are each compared with the first.
CHANCE = 0.05


class Chart(NamedTuple):
    """One code column's conditions and differences, with their places on an axis from 0 to 1."""

    column: str
    rows: list[Any]
    zero: float


def shown_rows(effects: pd.DataFrame) -> pd.DataFrame:
    """The rows that fit on a page, of the columns that have any number, with their words."""
    known = effects.dropna(subset="value")
    conditions = known["condition"][known["versus"] == ""].unique()
    if len(conditions) > ALL_PAIRS_UP_TO:
        names = conditions[:MOST_CONDITIONS]
        is_own = (effects["versus"] == "") & effects["condition"].isin(names)
        effects = effects[
            is_own | (effects["condition"] == names[0]) & effects["versus"].isin(names)
        ]
    rows = effects.dropna(subset="value")
    ends = rows.groupby("au", sort=False).size().cumsum()
    rows = rows[rows["au"].isin(ends.index[ends <= MOST_ROWS])]
    return rows.assign(
        clear=_excludes_zero(rows),
        label=[_label(row) for row in rows.itertuples()],
        numbers=[_numbers(row) for row in rows.itertuples()],
    )


def _excludes_zero(rows: pd.DataFrame) -> pd.Series:
    return (rows["versus"] != "") & ((rows["low"] > 0) | (rows["high"] < 0))


def _label(row: Any) -> str:
    if row.versus:
        return f"{shorten(row.condition)} minus {shorten(row.versus)}"
    return shorten(row.condition)


def _numbers(row: Any) -> str:
    """A rate in per cent, a difference of rates in points, and an intensity as it is."""
    sign = "+" if row.versus else ""
    if is_intensity(row.au):
        return f"{row.value:{sign}.2f} ({row.low:{sign}.2f} to {row.high:{sign}.2f})"
    value, low, high = (f"{100 * each:{sign}.1f}" for each in (row.value, row.low, row.high))
    return f"{value}{'' if row.versus else '%'} ({low} to {high})"


def charts(rows: pd.DataFrame) -> list[Chart]:
    """Rates share one axis, and intensities another."""
    found = []
    for _, kind in rows.groupby([is_intensity(column) for column in rows["au"]]):
        ends = kind[["value", "low", "high"]]
        lowest, highest = np.min(ends.to_numpy(), initial=0), np.max(ends.to_numpy(), initial=0.01)
        kind = kind.assign(place=((ends - lowest) / (highest - lowest)).to_dict("records"))
        for column, own in kind.groupby("au", sort=False):
            found.append(Chart(column, list(own.itertuples()), -lowest / (highest - lowest)))
    return found


def chance_sentence(effects: pd.DataFrame, rows: pd.DataFrame) -> str:
    """How many comparisons are among the shown `rows`, and how many luck alone would pass."""
    n_shown, known = int((rows["versus"] != "").sum()), effects.dropna(subset="value")
    n_all = int((known["versus"] != "").sum())
    if not n_shown:
        return "No difference between conditions could be estimated."
    sentence = (
        f"The report shows {count(n_shown, 'comparison')}. The 95% interval excludes 0 for "
        f"{rows['clear'].sum() or 'none'} of them, and would for about {CHANCE * n_shown:g} "
        "by chance if the conditions did not differ at all."
    )
    if n_all > n_shown:
        sentence += (
            f" effects.csv has {n_all:,} in all: {_excludes_zero(known).sum():,} exclude 0, and "
            f"about {CHANCE * n_all:,.0f} would by chance."
        )
    return sentence
