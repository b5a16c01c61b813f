"""Joining codes to measurements: by key and by time, never by position.

`ids` and `videos` find what a name means, `rows` the frames of a sheet, and `stretches` those of
events. `coders` makes one code of several.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aurepro.data.codes.gathering import Codes, Tables, gather_codes
from aurepro.data.codes.marks import ORIGINAL, place_of
from aurepro.data.codes.meaning import OTHER, WATCHED
from aurepro.data.codes.sheets import SLIP
from aurepro.data.frames import KEY, TIME
from aurepro.data.join.coders import Consensus, agree
from aurepro.data.join.ids import as_measured, fill_subjects, name_subjects, no_match
from aurepro.data.join.rows import place_rows, stack_sheets, with_sheet_subjects
from aurepro.data.join.stretches import Viewings, find_viewings
from aurepro.data.join.videos import with_sequences
from aurepro.runtime.arrays import BoolArray, FloatArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import count

__all__ = ["Joined", "as_measured", "join_codes", "name_subjects"]

MISSES = ["file", "row", "reason", *KEY, "onset", "offset"]
NO_ROWS = pd.DataFrame(
    {"given_as": "", "coder": "", "reason": "", "at": 0, "moved": False}, index=[]
)


@dataclass(frozen=True)
class Joined:
    """Frames with their subjects, and their codes row for row.

    Attributes
    ----------
    frames, codes : DataFrame
        Both have the index of the measurements. A code is NaN where it was not given.
    n_matched : int
        How many frames have a code.
    misses : DataFrame
        The `file`, `row`, `reason` and keys of each row or event that was not used.
    chosen : array of bool
        The frames that were coded for a `reason`, and so not picked at random.
    coders : pair of DataFrame, or None
        Like `codes`, each of two coders' own, if any cell was coded by both.
    notes : list of str
        What the report should tell of the codes.
    """

    frames: pd.DataFrame
    codes: pd.DataFrame
    n_matched: int
    misses: pd.DataFrame
    chosen: BoolArray
    coders: tuple[pd.DataFrame, pd.DataFrame] | None
    notes: list[str]


def join_codes(
    measurements: pd.DataFrame,
    codes: Codes | Tables,
    subjects: pd.DataFrame | None = None,
    *,
    trust_codes: bool = False,
) -> Joined:
    """Put codes beside their frames.

    Parameters
    ----------
    measurements : DataFrame
        A frame table.
    codes : path, DataFrame, a list of them, or what `read_codes` returns
        Sheets and events. Those that need `watched` or `fps` go through `read_codes` first.
    subjects : DataFrame, optional
        The `subject` of each `sequence`, for the frames that name none.
    trust_codes : bool, default=False
        Take the codes as they are where they look like a mistake.

    Returns
    -------
    Joined
        The frames and their codes, and an account of what was not used.
    """
    frames = name_subjects(measurements, subjects)
    if not isinstance(codes, Codes):
        is_table = isinstance(codes, pd.DataFrame)
        codes = gather_codes(codes, trust=trust_codes, occurrences=not is_table)
    codes = replace(codes, trust=codes.trust or trust_codes)
    from_zero = _counts_from_zero(frames, measurements.attrs.get("first_frame"))
    if codes.fps:
        times = (frames["frame"] - (0 if from_zero else 1)) / codes.fps
        frames[TIME] = frames[TIME].fillna(times) if TIME in frames else times

    sheets = stack_sheets(codes.sheets, frames)
    for sheet in sheets:
        frames = with_sheet_subjects(frames, sheet)
    viewings = None
    if len(codes.events):
        events = with_sequences(codes.events, frames)
        frames = fill_subjects(frames, events[events["role"] != OTHER], codes.name)
        viewings = find_viewings(codes, events, frames, from_zero)
    placed = [
        place_rows(frames, sheet, subjects is not None, from_zero, codes.trust) for sheet in sheets
    ]
    rows = pd.concat(placed, ignore_index=True) if placed else NO_ROWS
    rows = rows.reindex(columns=rows.columns.union(codes.columns, sort=False))
    used, missed = rows[rows["at"] >= 0], rows[rows["at"] < 0]

    consensus = agree(codes.columns, frames, used, viewings)
    misses = _misses(missed, viewings)
    given = ~np.isnan(consensus.values)
    coded = given.any(axis=0)
    if not coded.any():
        raise _nothing_coded(frames, misses, codes.name, consensus)
    _refuse_unnamed(frames.loc[coded, KEY[:2]])

    def table(values: FloatArray) -> pd.DataFrame:
        return pd.DataFrame(values.T.astype(float), frames.index, codes.columns, copy=False)

    notes = [*codes.notes, *consensus.notes(), *(viewings.notes() if viewings else [])]
    if n_moved := int(used["moved"].sum()):
        notes.append(
            f"The detector skipped the frames of {count(n_moved, 'coded row')}. Each was used for "
            "the measured frame next to it."
        )
    return Joined(
        frames=frames,
        codes=table(consensus.values),
        n_matched=int(coded.sum()),
        misses=misses,
        chosen=_chosen(len(frames), used, viewings) & coded,
        coders=(table(consensus.pair[0]), table(consensus.pair[1])) if consensus.n_twice else None,
        notes=notes,
    )


def _counts_from_zero(frames: pd.DataFrame, first_frame: int | None) -> bool:
    """Whether the detector calls the first frame 0, even if it found no face there."""
    if first_frame == 0 or (frames["frame"] == 0).any():
        return True
    if first_frame is None and TIME in frames:
        times = frames[TIME][frames["frame"] == 1]
        return len(times) > 0 and bool((times > 0).all())
    return False


def _chosen(n_frames: int, rows: pd.DataFrame, viewings: Viewings | None) -> BoolArray:
    """A frame that was also coded with no reason stays random, and so does a rechecked one."""

    def coded(for_a_reason: bool) -> BoolArray:
        def among(table: pd.DataFrame) -> pd.DataFrame:
            return table[((table["reason"] != "") == for_a_reason) & (table["reason"] != SLIP)]

        found = np.zeros(n_frames, bool)
        found[among(rows)["at"]] = True
        if viewings:
            stretches = viewings.of(WATCHED)
            stretches = among(stretches[stretches["revision"] == ORIGINAL])
            found |= viewings.spanned(stretches)[viewings.places]
        return found

    return coded(for_a_reason=True) & ~coded(for_a_reason=False)


def _misses(rows: pd.DataFrame, viewings: Viewings | None) -> pd.DataFrame:
    parts = [rows.assign(reason="no such frame was measured").rename(columns={TIME: "onset"})]
    if viewings:
        parts.append(viewings.unused())
    misses = pd.concat([part.reindex(columns=MISSES) for part in parts], ignore_index=True)
    misses[KEY[:2]] = misses[KEY[:2]].astype(object).fillna("").astype(str)
    return misses.astype({"frame": "Int64", "onset": float, "offset": float})


def _nothing_coded(
    frames: pd.DataFrame, misses: pd.DataFrame, name: str, consensus: Consensus
) -> InputError:
    if consensus.n_twice:
        return InputError(f"{name}: the coders differ about every cell, so none counts as coded.")
    if misses.empty:
        return InputError(f"{name} holds no code: every AU cell is empty, or nothing was watched.")
    if not misses["reason"].str.startswith("no such").all():
        miss = misses.iloc[0]
        return InputError(f"No event of {name} codes a frame. {place_of(miss)}: {miss['reason']}.")
    keys = [key for key in KEY[:2] if (misses[key] != "").any()]
    if misses["frame"].count():
        keys.append("frame")
    return no_match(frames, misses, keys, name)


def _refuse_unnamed(coded: pd.DataFrame) -> None:
    """A coded video of an unknown person could show a held-out one, and flatter the verdict."""
    unnamed = coded["subject"] == ""
    if unnamed.any() and not unnamed.all():
        raise InputError(
            f"The sequence {coded['sequence'][unnamed].iloc[0]} has codes and no subject, while "
            "others have one. Name the subject of every coded sequence, or of none."
        )
