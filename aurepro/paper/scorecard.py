"""Our numbers beside the printed ones: as rows of the scorecard, and laid out as in the paper."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from aurepro.data.databases import DATABASE_NAMES
from aurepro.evaluation.names import METHOD_NAMES, METRIC_NAMES
from aurepro.paper.fingerprints import PAPERS

KEY = ["database", "method", "setting", "metric", "au"]
COLUMNS = ["paper", "item", *KEY, "printed", "measured", "low", "high", "status"]
PRINTED = Path(__file__).parent / "printed"
PRINTED_SCALE = {"lrbn": 1, "mlml": 100}


def printed_numbers(name: str) -> pd.DataFrame:
    """An item's numbers: `as_printed` is the paper's text, `printed` its value on our scale."""
    paper, item = name.split("/")
    if paper not in PAPERS:  # no paper printed a study
        return pd.DataFrame(columns=[*KEY, "quoted", "as_printed"], dtype=str).assign(printed=0.0)
    wide = pd.read_csv(PRINTED / f"{paper}.csv", dtype=str, keep_default_na=False, comment="#")
    rows = wide[wide["item"] == item].drop(columns="item")
    rows = rows.melt(
        [*KEY[:-1], "quoted"], var_name="au", value_name="as_printed", ignore_index=False
    )
    rows = rows[rows["as_printed"] != ""].sort_index(kind="stable")
    values = [float(f"{float(text) / PRINTED_SCALE[paper]:.6g}") for text in rows["as_printed"]]
    return rows.assign(printed=np.array(values, dtype=float))


def compare(name: str, measured: pd.DataFrame, simulated: bool) -> pd.DataFrame:
    """Every printed or measured number of an item, with its status; printed ones come first."""
    printed = printed_numbers(name)
    keys = pd.concat([printed[KEY], measured[KEY]]).drop_duplicates()
    rows = keys.merge(printed, how="left", on=KEY).merge(measured, how="left", on=KEY)
    ours = rows["measured"]
    statuses = {
        "quoted": rows["quoted"] == "yes",
        "no data": ours.isna(),
        "simulated": np.full(len(rows), simulated),
        "above": rows["printed"] < rows["low"].fillna(ours),
        "below": rows["printed"] > rows["high"].fillna(ours),
        "matches": rows["printed"].notna(),
    }
    rows["status"] = np.select(list(statuses.values()), list(statuses), "")
    rows["in_paper"] = rows["printed"].notna()
    if simulated:
        rows = rows.assign(printed=np.nan, as_printed=np.nan)
    return rows.assign(paper=name.split("/")[0], item=name.split("/")[1])


def _display_name(column: str, value: str) -> str:
    if column == "database":
        return " → ".join(DATABASE_NAMES.get(each, each) for each in value.split(">"))
    if column == "method":
        return " vs. ".join(METHOD_NAMES.get(each, each) for each in value.split("-vs-"))
    if column == "metric":
        return METRIC_NAMES.get(value.removeprefix("p-"), value)
    if column == "setting" and value:
        return f"{float(value) * 100:g}%"
    return "Mean" if value == "mean" else value


def _ranks(values: pd.Series) -> np.ndarray:
    """The mean and its spread, then AUs by number; shares by size; the rest as they come."""
    if values.name in ("au", "setting"):
        numbers = pd.to_numeric(values.str.removeprefix("AU"), errors="coerce")
        return numbers.fillna(-1).mask(values == "mean", -2)
    return pd.factorize(values)[0]


def _cell(row: Any, digits: int, scale: float) -> str:
    if row.status == "no data":
        return "no data"
    if row.metric == "count":
        return f"{row.measured:.0f}"
    if row.metric.startswith("p-"):
        return f"{row.measured:.2e}"
    value, low, high = (f"{x * scale:z.{digits}f}" for x in (row.measured, row.low, row.high))
    return f"{value} [{low}, {high}]" if row.au == "mean" and not np.isnan(row.low) else value


def lay_out(
    compared: pd.DataFrame,
    rows: Sequence[str],
    columns: Sequence[str],
    digits: int,
    scale: float,
    where: Mapping[str, Any],
) -> pd.DataFrame:
    """A table of text, in which each line of ours has the printed line under it."""
    for name, wanted in where.items():
        kind = float if name == "setting" else str
        compared = compared[compared[name].isin([str(kind(x)) for x in np.atleast_1d(wanted)])]
    ranks = list(zip(*(_ranks(compared[name]) for name in [*rows, *columns])))
    cells: dict[tuple[str, ...], dict[tuple[str, ...], str]] = {}
    order = {}
    for rank, row in sorted(zip(ranks, compared.itertuples()), key=lambda pair: pair[0]):
        line = tuple(_display_name(name, getattr(row, name)) for name in rows)
        column = tuple(_display_name(name, getattr(row, name)) for name in columns)
        order[column] = rank[len(rows) :]
        if row.status != "quoted":
            cells.setdefault((*line, "ours"), {})[column] = _cell(row, digits, scale)
        if isinstance(row.as_printed, str):
            source = "quoted" if row.status == "quoted" else "printed"
            cells.setdefault((*line, source), {})[column] = row.as_printed
    heads = sorted(order, key=order.__getitem__)
    table = pd.DataFrame(
        [[line.get(head, "") for head in heads] for line in cells.values()],
        pd.MultiIndex.from_tuples(cells, names=[*map(_heading, rows), "Source"]),
        [" ".join(head) for head in heads],
    )
    return table if compared["as_printed"].notna().any() else table.droplevel("Source")


def _heading(column: str) -> str:
    return {"au": "AU", "setting": "Labels"}.get(column, column.capitalize())
