"""ELAN's own files, and its two exports as text."""

import hashlib
import json
import re
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, product, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pympi.Elan import Eaf, parse_eaf

from aurepro.data.codes.marks import (
    AS_WRITTEN,
    EDITED,
    NO_STOP,
    cell_problems,
    first_of,
    make_marks,
    read_cells,
    seconds_in,
    split_media,
    texts_in,
)
from aurepro.data.codes.spans import TIME_ADVICE, marks_by_column
from aurepro.data.columns import plain
from aurepro.data.files.checking import CheckedTable
from aurepro.data.files.notation import parse_clock
from aurepro.data.files.opening import HEAD_ROWS, FileSource, Source, open_headless
from aurepro.data.files.text import encoding_of, lines_of
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import shorten

MAX_BYTES = 2**27
LAYOUT_ROWS = 20
VIDEO_PROPERTY = "aurepro.video"  # in a file that we wrote: its subject and sequence, as JSON
DIGEST_PROPERTY = "aurepro.digest"
DIGEST = re.compile(rb'(?<=NAME="aurepro\.digest">)[0-9a-f]+')
SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"

ELAN_HEADER = r".*_(hh_mm_ss_ms|ss_msec|msec|pal|ntsc|pal_50fps)"
UNITS = ("ss.msec", "msec", "hh:mm:ss.ms")  # a header is translated, but its unit is not
FORMATS = {
    "clock": r"\d+:\d\d:\d\d([.,]\d+)?",
    "timecode": r"\d+:\d\d:\d\d:\d\d",
    "number": r"\d+([.,]\d+)?",
}
NO_UNIT = "has its times as frames of PAL or NTSC only. Export them from ELAN as ss.msec."


def signed(document: bytes) -> bytes:
    """A file of ours, with a digest of the rest of it, by which any later edit shows."""
    digest = hashlib.sha256(DIGEST.sub(b"0", document)).hexdigest()
    return DIGEST.sub(digest.encode(), document)


def is_as_written(document: bytes) -> bool:
    """Whether we wrote a file, and nobody has changed it."""
    return bool(DIGEST.search(document)) and signed(document) == document


def read_eaf(path: Path) -> pd.DataFrame:
    """An ELAN file's annotations as marks, with one more for each tier."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for ELAN files.")
    document = path.read_bytes()
    if b"<!ENTITY" in document.replace(b"\0", b""):
        raise InputError(
            f"{path} defines XML entities, which can expand without bound, and which ELAN never "
            "writes. Remove its DOCTYPE."
        )
    eaf = Eaf()
    eaf.remove_tier("default")
    eaf.adocument[SCHEMA] = ""  # pympi expects one, and other programs write none
    try:
        parse_eaf(path, eaf, suppress_version_warning=True)
        marks = _marks_of(eaf, path)
    except Exception as error:  # pympi raises a bare Exception, or whatever a lookup does
        cause = error.__context__ or f"{type(error).__name__}: {error}"
        raise InputError(
            f"{path} is cut short, damaged or no ELAN file ({shorten(cause)}). Open it in ELAN "
            "and save it again, or use ELAN's backup of it."
        ) from None
    if is_as_written(document):
        marks["revision"] = AS_WRITTEN
    return marks


def _marks_of(eaf: Eaf, path: Path) -> pd.DataFrame:
    videos = [media for media in eaf.media_descriptors if "audio" not in media.get("MIME_TYPE", "")]
    media = (videos or eaf.media_descriptors or [{}])[0]
    folder, sequence = split_media(media.get("MEDIA_URL") or media.get("RELATIVE_MEDIA_URL", ""))
    origin = int(media.get("TIME_ORIGIN") or 0)  # where in the video the annotations' 0 lies
    rows = [row for tier in eaf.tiers for row in _annotations(eaf, tier)]
    columns = ("row", "subject", "coder", "name", "text", "start", "end", "problem")
    found: dict[str, Any] = {name: [row[n] for row in rows] for n, name in enumerate(columns)}
    for edge in ("start", "end"):
        found[edge] = (np.array(found[edge], float) + origin) / 1000
    found |= {"folder": folder, "sequence": sequence, "layout": "tiers"}
    if ours := dict(eaf.properties).get(VIDEO_PROPERTY):
        subject, sequence = map(str, json.loads(ours))
        found |= {"subject": subject, "sequence": sequence, "revision": EDITED}
    return make_marks(str(path), found.pop("row"), **found)


def _annotations(eaf: Eaf, tier: str) -> list[tuple]:
    """A tier and its annotations. A dependent tier has its parent's times and people."""
    aligned, dependent, own, _ = eaf.tiers[tier]
    parent = eaf.tiers[own["PARENT_REF"]][2] if own.get("PARENT_REF") in eaf.tiers else {}
    people = [own.get(who) or parent.get(who, "") for who in ("PARTICIPANT", "ANNOTATOR")]
    name, place = tier, f"tier {shorten(tier)}"
    for person in filter(None, people):  # tiers need different names, such as `AU12 (Anna)`
        name = re.sub(rf"(?i)(?<=\w)[ _@(-]+{re.escape(person)}\)?$", "", name)
    # A tier such as `Intensity` says how strong the AU of its parent is.
    grades_parent = (
        bool(parent) and "intensit" in name.lower() and not re.search(r"(?i)au.?\d", name)
    )
    if grades_parent:
        name = parent["TIER_ID"]
    rows = [(place, *people, name, "", None, None, "")]
    for key in (*aligned, *dependent):
        text = aligned[key][2] if key in aligned else dependent[key][1]
        for _ in eaf.tiers:  # no honest chain of parents is longer
            references = eaf.tiers[eaf.annotations[key]][1]
            if key not in references:
                break
            key = references[key][0]
        first, last, parent_text, _ = eaf.tiers[eaf.annotations[key]][0][key]
        start, end = eaf.timeslots[first], eaf.timeslots[last]
        if grades_parent and dependent:
            text = f"{parent_text}|{text}"
        if start is None or end is None:
            problem = "an annotation is not aligned with the video. Align it in ELAN."
            rows.append((place, *people, name, text, None, None, problem))
        else:
            rows.append((f"{place} at {start / 1000:.3f} s", *people, name, text, start, end, ""))
    return rows


def has_tier_columns(header: tuple[str, ...]) -> bool:
    """Whether a header is that of ELAN's export with a column per tier."""
    return (
        sum(" - " in name and bool(re.fullmatch(ELAN_HEADER, plain(name))) for name in header) > 1
    )


def read_tier_columns(source: Source) -> pd.DataFrame:
    """ELAN's export with a row per span, and a column per tier."""
    names = [name.strip() for name in source.header]
    by_unit = {unit: [name for name in names if name.endswith(f" - {unit}")] for unit in UNITS}
    unit = next((unit for unit in UNITS if len(by_unit[unit]) > 1), None)
    if unit is None:
        raise InputError(f"{source.name} {NO_UNIT}")
    first, last = by_unit[unit][:2]
    others = [name for name in names if name and not re.fullmatch(ELAN_HEADER, plain(name))]
    table = read_cells(source, names, [first, last, *others])
    preamble = source.preamble if isinstance(source, FileSource) else ()
    spans = _spans(table, first, last, unit == "msec", [row[0] for row in preamble if row])
    if re.match("(?i)dur|dauer|duur", last):
        spans["end"] += spans["start"]
    tiers = {name: texts_in(table, name) for name in others}
    files = [name for name, cells in tiers.items() if cells.str.lower().str.endswith(".eaf").any()]
    spans = _named_by_file(spans, [tiers.pop(name) for name in files])
    if not tiers:
        raise InputError(f"{source.name} has times and no tier. Export the tiers of the AUs.")
    if len(tiers) == 1:
        tiers = {name: cells.replace("", " ") for name, cells in tiers.items()}
    advice = "An annotation with no text does not show its tier here. Give the .eaf file instead."
    table.refuse((first_of(*tiers.values()) == "").to_numpy() & table.filled(last), first, advice)
    return marks_by_column(spans, tiers)


def read_annotation_rows(path: Path) -> pd.DataFrame | None:
    """ELAN's export with no header and a row per annotation; None for any other file.

    A row has the tier, perhaps a participant, begin, end and perhaps duration, and the text.
    """
    with closing(lines_of(path, encoding_of(path))) as lines:
        head = [line.replace('"', "").rstrip("\r\n") for line in islice(lines, HEAD_ROWS)]
    comments = list(takewhile(lambda line: line.startswith("#") or not line.strip(), head))
    rows = [line.split("\t") for line in head[len(comments) :] if line.strip()]
    if not rows or not (layout := _layout(rows[:LAYOUT_ROWS])):
        return None
    source = replace(open_headless(path), header_row=len(comments))
    lead, n_formats, n_times = layout
    begins = rows[0][lead : lead + n_formats]
    usable = [n for n, cell in enumerate(begins) if _format(cell) != "timecode"]
    if not usable:
        raise InputError(f"{path} {NO_UNIT}")
    begin, text = lead + usable[0], lead + n_formats * n_times
    names = [str(place) for place in range(len(source.header))]
    table = read_cells(source, names, names)
    first, last = names[begin], names[begin + n_formats]
    in_ms = not (table.matches(first, "[.,:]") | table.matches(last, "[.,:]")).any()
    marks = _spans(table, first, last, in_ms, comments).assign(
        name=texts_in(table, "0"),
        subject=texts_in(table, "1") if lead == 2 else "",
        text=texts_in(table, str(text)),
        layout="annotations",
    )
    rest = [name for name in names[text + 1 :] if table.matches(name, r"(?i)\.eaf$").any()]
    return _named_by_file(marks, [texts_in(table, name) for name in rest])


def _format(cell: str) -> str:
    return next((name for name, form in FORMATS.items() if re.fullmatch(form, cell.strip())), "")


def _layout(rows: list[list[str]]) -> tuple[int, int, int] | None:
    """The columns before the times, the formats of each time, and whether there are 2 or 3."""
    for n_times, n_formats, lead in product((3, 2), (4, 3, 2, 1), (2, 1)):
        cells = [row[lead : lead + n_times * n_formats] for row in rows]
        fits = (
            len(row) == n_times * n_formats and _are_times(np.reshape(row, (n_times, n_formats)))
            for row in cells
        )
        if next(fits) and 1 + sum(fits) > len(rows) / 2:
            return lead, n_formats, n_times
    return None


def _are_times(cells: np.ndarray) -> bool:
    """Whether rows of cells are a begin, an end and perhaps a duration, alike in each column."""
    formats = [list(map(_format, row)) for row in cells]
    if "" in formats[0] or any(row != formats[0] for row in formats):
        return False
    times = []
    for column in cells.T:
        with suppress(ValueError):  # a timecode, which says nothing without its frame rate
            whole = all(cell.strip().isdecimal() for cell in column)
            times.append([parse_clock(cell.strip()) / (1000 if whole else 1) for cell in column])
    return all(
        np.allclose(each, times[0], rtol=0, atol=0.002)
        and all(abs(each[1] - each[0] - duration) < 0.003 for duration in each[2:])
        for each in times
    )


def _spans(
    table: CheckedTable, first: str, last: str, in_ms: bool, comments: list[str]
) -> pd.DataFrame:
    """Each row's span. The comments above an export may name its video."""
    start, end = (seconds_in(table, name) / (1000 if in_ms else 1) for name in (first, last))
    problems = first_of(
        cell_problems(table, first, np.isnan(start), TIME_ADVICE),
        pd.Series(np.where(np.isnan(end), NO_STOP, "")),
    )
    folder = sequence = ""
    if comments and (media := re.match(r"#(file:.*) -- offset: (\d+)", comments[0])):
        folder, sequence = split_media(media[1])
        if media[2] != "0":
            raise InputError(
                f"{table.source.name}: its video has an offset, and an export does not say "
                "whether that was added to the times. Give the .eaf file instead."
            )
    name, rows = table.source.name, table.rows
    return make_marks(
        name, rows, folder=folder, sequence=sequence, start=start, end=end, problem=problems
    )


def _named_by_file(marks: pd.DataFrame, files: list[pd.Series]) -> pd.DataFrame:
    """An export of several files names each one, and then gives its path."""
    if not files:
        return marks
    parts = {path: split_media(path) for path in files[-1].unique()}
    folders, stems = zip(*(parts[path] for path in files[-1]))
    return marks.assign(folder=folders, sequence=stems)
