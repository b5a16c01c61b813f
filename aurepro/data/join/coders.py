"""From several coders' codes and their revisions to one code per cell."""

import numpy as np
import pandas as pd

from aurepro.data.codes.marks import refuse_first
from aurepro.data.codes.sheets import SLIP, merge_repeats
from aurepro.data.frames import KEY, au_of, is_intensity
from aurepro.data.join.stretches import Viewings
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import count

MAX_CODERS = 500


class Consensus:
    """Codes of shape (codes, frames), to which coders are added and then revisions."""

    def __init__(self, columns: list[str], n_frames: int) -> None:
        self.values = np.full((len(columns), n_frames), np.nan, np.float32)
        self.disputed = np.zeros(self.values.shape, bool)
        self.pair: list[FloatArray] = []
        self.n_twice = self.n_revised = 0
        self.intensities = [
            (columns.index(au_of(code)), row)
            for row, code in enumerate(columns)
            if is_intensity(code) and au_of(code) in columns
        ]

    def add_coder(self, codes: FloatArray) -> None:
        """Where coders agree, a cell is coded. Where they differ, it is not."""
        twice = ~np.isnan(self.values) & ~np.isnan(codes)
        self.disputed |= twice & (codes != self.values)
        self.n_twice += int(twice.sum())
        np.fmax(self.values, codes, out=self.values)
        if len(self.pair) < 2:
            self.pair.append(codes)
        else:  # a third coder stands in for whichever of the two did not code a cell
            first, second = self.pair
            to_first = np.isnan(first)
            np.copyto(second, codes, where=~to_first & np.isnan(second))
            np.copyto(first, codes, where=to_first)

    def settle(self) -> None:
        """Empty the disputed cells, once all coders are in."""
        for occurrence, intensity in self.intensities:
            self.disputed[intensity] |= self.disputed[occurrence]
        self.values[self.disputed] = np.nan

    def revise(self, codes: FloatArray) -> None:
        """Replace the cells that a revision codes. An intensity follows its occurrence."""
        changed = ~np.isnan(codes) & ~np.isnan(self.values) & (codes != self.values)
        self.n_revised += int(changed.sum())
        for occurrence, intensity in self.intensities:
            stale = changed[occurrence] & ~np.isnan(self.values[intensity])
            self.values[intensity, stale] = np.where(codes[occurrence, stale] == 0, 0, np.nan)
        np.copyto(self.values, codes, where=~np.isnan(codes))

    def notes(self) -> list[str]:
        notes = []
        if self.n_twice:
            n_disputed = int((self.disputed & np.isnan(self.values)).sum())
            notes.append(
                f"{count(self.n_twice, 'code')} had a second coder. Where coders differ the cell "
                f"counts as not coded, which left {n_disputed:,} open."
            )
        if self.n_revised:
            notes.append(f"Revisions changed {count(self.n_revised, 'code')}.")
        return notes


def agree(
    columns: list[str], frames: pd.DataFrame, rows: pd.DataFrame, viewings: Viewings | None
) -> Consensus:
    """Gather each coder's rows and events. Then apply ELAN's revisions, and last rechecked rows."""
    consensus, rechecked = Consensus(columns, len(frames)), rows["reason"] == SLIP
    sheets = dict(list(rows[~rechecked].groupby(["given_as", "coder"], sort=False)))
    coders = dict.fromkeys([*sheets, *(viewings.coders() if viewings else [])])
    if len(coders) > MAX_CODERS:
        raise InputError(f"The codes name {len(coders):,} coders, and the limit is {MAX_CODERS}.")

    def blank() -> FloatArray:
        return np.full(consensus.values.shape, np.nan, np.float32)

    for coder in coders:
        codes = viewings.codes_of(coder, columns) if viewings else blank()
        if coder in sheets:
            _add_rows(codes, sheets[coder], columns, frames)
        consensus.add_coder(codes)
    consensus.settle()
    for codes in viewings.revisions(columns) if viewings else []:
        consensus.revise(codes)
    if rechecked.any():
        for _, sheet in rows[rechecked].groupby("file", sort=False):
            _add_rows(codes := blank(), sheet, columns, frames)
            consensus.revise(codes)
    return consensus


def _add_rows(
    codes: FloatArray, rows: pd.DataFrame, columns: list[str], frames: pd.DataFrame
) -> None:
    """Write a coder's rows into their codes, which may hold that coder's events already."""
    if rows["at"].duplicated().any():
        keys = {key: frames[key].iloc[rows["at"]].to_numpy() for key in KEY}
        rows = merge_repeats(rows.assign(**keys), KEY)
    at = rows["at"].to_numpy()
    for values, code in zip(codes, columns):
        written = rows[code].to_numpy(float)
        advice = (
            f"the events say otherwise about {code} in this frame. Correct one of them; or, if "
            "another person coded the sheet, name them in a column coder."
        )
        refuse_first(rows, np.abs(values[at] - written) > 0, advice)
        values[at] = np.fmax(values[at], written)
