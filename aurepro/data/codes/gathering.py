"""All of a study's codes, from any number of files, folders and DataFrames in any format."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from aurepro.data.codes import elan, logs, spans
from aurepro.data.codes.marks import MAX_MARKS, ORIGINAL, too_many_marks
from aurepro.data.codes.meaning import EVENT, TIER, WATCHED, codes_named, interpret, settle_people
from aurepro.data.codes.sheets import (
    SHEET_HEADER,
    coding_names,
    read_sheet,
    with_absences,
    with_occurrences,
)
from aurepro.data.detectors.folders import TABLE_ENDING, walk
from aurepro.data.files.checking import NoRows
from aurepro.data.files.opening import NoHeader, TableLike, open_source
from aurepro.data.files.text import reading
from aurepro.data.files.times import MAX_FPS, MIN_FPS
from aurepro.data.files.workbook import is_workbook
from aurepro.data.frames import code_columns
from aurepro.runtime.arrays import check_number
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import count, listing

Tables: TypeAlias = TableLike | Sequence[TableLike]

MAX_CODES = 200
DATAFRAME_NAME = "The table of codes"
HEADER = "|".join([SHEET_HEADER, spans.SPAN_HEADER, logs.LOG_HEADER, elan.ELAN_HEADER])
NO_EXPORT = {
    ".boris": "is a BORIS project. In BORIS, export its aggregated events as TSV or CSV.",
    **dict.fromkeys(
        (".odx", ".vop", ".vpb"), "is the Observer's own file. Export its event logs as xlsx."
    ),
    **dict.fromkeys(
        (".xls", ".ods", ".numbers", ".sav"), "cannot be read. Save it as xlsx or CSV."
    ),
    **dict.fromkeys((".pfsx", ".etf"), "holds ELAN's settings. Give the .eaf file."),
}


@dataclass(repr=False, eq=False)
class Codes:
    """What people coded, read and checked, and not yet put beside any frames.

    Attributes
    ----------
    sheets : list of DataFrame
        The rows of each coding sheet.
    events : DataFrame
        A row for each AU of each event, with its `file`, `row`, `sequence`, `coder`, `code`,
        `level`, `start` and `end`. By `role`, other rows are watched stretches and tiers.
    watched : DataFrame or "all"
        What was watched, in the videos for which a file does not say.
    columns : list of str
        The AUs and intensities that appear anywhere.
    notes : list of str
        What was ignored.
    """

    name: str
    sheets: list[pd.DataFrame] = field(default_factory=list)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    watched: pd.DataFrame | str = field(default_factory=pd.DataFrame)
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    fps: float | None = None
    trust: bool = False

    def __repr__(self) -> str:
        rows, events = sum(map(len, self.sheets)), list(self.events.get("role", [])).count(EVENT)
        held = f"{count(events, 'event')} and {count(rows, 'row')} of sheets"
        return " ".join([f"{self.name}: {held}, of {listing(self.columns, 20)}.", *self.notes])


def as_list(tables: Tables | None) -> list[TableLike]:
    """One input, several or none, as a list."""
    if tables is None:
        return []
    return list(tables) if isinstance(tables, list | tuple) else [tables]


def gather_codes(
    given: Tables,
    watched: Tables | None = None,
    fps: float | None = None,
    trust: bool = False,
    others: Collection[Path] = (),
    occurrences: bool = True,
) -> Codes:
    """Read every file. `others` lie among them for another purpose, such as the subjects table.

    With `occurrences`, a sheet's intensities also say where their AU is present.
    """
    if fps is not None:
        check_number("fps", fps, MIN_FPS, MAX_FPS)
    given, watched = as_list(given), as_list(watched)
    if not given:
        raise InputError("No codes were given. Name at least one file or folder.")
    names = [str(each) if _is_path(each) else DATAFRAME_NAME for each in given]
    codes = Codes(listing(names) if len(names) > 1 else names[0], fps=fps, trust=trust)
    marks, unread, skipped, n_marks = [], [], [], 0
    others = [*others, *(Path(each) for each in watched if _is_path(each))]
    for table, name, folder in _tables(given, others):
        if _is_path(table):
            codes.paths.append(Path(table).absolute())
        try:
            sheets, found, columns = _read(table, name, trust)
        except (NoHeader, NoRows) as error:
            if not folder and (len(given) == 1 or isinstance(error, NoHeader)):
                raise
            skipped.append(Path(name).name)
            continue
        sheets = list(map(with_occurrences, sheets)) if occurrences else sheets
        codes.sheets += [sheet.assign(given_as=folder) for sheet in sheets]
        unread += [column.strip() for column in columns if column.strip()]
        if found is not None:
            marks.append(found.assign(given_as=folder))
            if (n_marks := n_marks + len(found)) > MAX_MARKS:
                raise too_many_marks(codes.name)

    named = {name for sheet in codes.sheets for name in sheet}
    ignored: list[str] = []
    if marks:
        events, ignored = interpret(pd.concat(marks))
        codes.events = settle_people(events)
        named |= codes_named(codes.events)
    codes.columns = code_columns(named)
    if not codes.columns:
        raise _no_au(codes, ignored, skipped)
    if len(codes.columns) > MAX_CODES:
        raise InputError(f"{codes.name}: more than {MAX_CODES} AUs and intensities, the limit.")
    codes.sheets = [with_absences(sheet, codes.columns) for sheet in codes.sheets]
    if len(codes.events):
        _settle_watched(codes, watched)
    elif watched:
        codes.notes.append("--watched was not used: a sheet says itself which frames were coded.")
    for what, found in (
        ("Not read as codes", skipped),
        ("Tiers and behaviours that name no AU were ignored", ignored),
        ("Columns of the codes that were not needed", dict.fromkeys(unread)),
    ):
        if found:
            codes.notes.append(f"{what}: {listing(found, most=12)}.")
    return codes


def _is_path(table: object) -> bool:
    return isinstance(table, str | os.PathLike)


def _tables(
    given: list[TableLike], others: Collection[Path]
) -> Iterator[tuple[TableLike, str, str]]:
    """Each table once, with its name and the folder that it was given in, if any."""
    seen, others = set(), {path.resolve() for path in others}
    for number, each in enumerate(given, 1):
        if not _is_path(each):
            yield each, DATAFRAME_NAME if len(given) == 1 else f"Table {number} of the codes", ""
            continue
        folder = str(each) if Path(each).is_dir() else ""
        for path in _search(Path(each)) if folder else [Path(each)]:
            if path.resolve() not in seen and not (folder and path.resolve() in others):
                seen.add(path.resolve())
                yield path, str(path), folder


def _search(folder: Path) -> list[Path]:
    endings = {".eaf", *NO_EXPORT} - {".pfsx"}  # ELAN leaves one beside each file
    return [
        path
        for path in sorted(walk(folder, set()))
        if TABLE_ENDING.search(path.name) or path.suffix.lower() in endings
    ]


def _read(
    table: TableLike, name: str, trust: bool
) -> tuple[list[pd.DataFrame], pd.DataFrame | None, list[str]]:
    """A table's sheets or its marks, and the columns that were not needed."""
    if isinstance(table, Path):
        if cause := NO_EXPORT.get(table.suffix.lower()):
            raise NoHeader(f"{table} {cause}")
        with reading(table):
            if table.suffix.lower() == ".eaf":
                return [], elan.read_eaf(table), []
            if not is_workbook(table) and (marks := elan.read_annotation_rows(table)) is not None:
                return [], marks, []
    source = open_source(table, name, HEADER)
    if elan.has_tier_columns(source.header):
        return [], elan.read_tier_columns(source), []
    if logs.is_log(source.header):
        return [], logs.read_log(source), []
    if spans.span_columns(source.header) and "frame" not in coding_names(source.header):
        return [], *spans.read_events(source)
    sheets, unread = read_sheet(source, trust)
    return sheets, None, unread


def _settle_watched(codes: Codes, watched: list[TableLike]) -> None:
    """Read the tables of what was watched, or ask for them if the events need any."""
    events = codes.events[codes.events["revision"] == ORIGINAL]
    videos = events[["file", "sequence", "coder"]]
    has_own = (events["role"] == WATCHED).groupby([videos[key] for key in videos]).transform("any")
    lacking = events[events["role"].isin([EVENT, TIER]) & ~has_own.astype(bool)]
    if len(lacking) and not watched:
        file, sequence = lacking.iloc[0][["file", "sequence"]]
        raise InputError(
            f"{file} says where AUs were present, and not which stretches of "
            f"{sequence or 'its video'} were watched for them. Pass --watched all if every video "
            "in the codes was coded from end to end, or --watched FILE with the columns sequence, "
            "start and end; or mark the stretches in a tier, behaviour or AU named watched."
        )
    if any(isinstance(each, str | Path) and str(each).lower() == "all" for each in watched):
        codes.watched = "all"
        return
    tables = []
    for table in watched:
        with suppress(NoRows):
            source = open_source(table, "The table of what was watched", HEADER)
            tables.append(spans.read_watched(source))
        if _is_path(table):
            codes.paths.append(Path(table).absolute())
    if tables:
        codes.watched, _ = interpret(pd.concat(tables))


def _no_au(codes: Codes, ignored: list[str], skipped: list[str]) -> InputError:
    if ignored:
        return InputError(
            f"{codes.name}: no tier, behaviour or annotation names an AU. Found "
            f"{listing(ignored, most=8)}. Name them like AU12."
        )
    if codes.sheets or len(codes.events):
        return InputError(f"{codes.name}: no row names an AU.")
    rest = f" Not read as codes: {listing(skipped)}." if skipped else ""
    return InputError(f"{codes.name} holds no coding sheet, ELAN file or table of events.{rest}")
