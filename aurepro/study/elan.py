"""`--elan`: each video's labels as an ELAN file, which a lab can correct and pass back as codes."""

import hashlib
import json
import re
from collections.abc import Collection
from itertools import count as counting
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from pympi.Elan import Eaf, to_string

from aurepro.data.codes.elan import DIGEST_PROPERTY, VIDEO_PROPERTY, is_as_written, signed
from aurepro.data.codes.marks import OURS
from aurepro.data.events import Timeline, runs
from aurepro.data.files.notation import LETTERS
from aurepro.data.frames import KEY, TIME, au_of, code_columns, is_intensity
from aurepro.runtime.arrays import BoolArray, FloatArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import listing, shorten

FOLDER = "elan"
DOCUMENT = {
    "DATE": "1970-01-01T00:00:00Z",  # the same labels give the same bytes
    "VERSION": "3.0",
    "FORMAT": "3.0",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
GRADES = {0: "0"} | {level: letter for letter, level in LETTERS.items()}
UNSAFE = re.compile(
    r'(?i)[\x00-\x1f<>:"/\\|?*]|^[.~_ ]|[. ]$|^(?=(con|prn|aux|nul|(com|lpt)\d)(\.|$))'
)
LONGEST_NAME = 150  # bytes
CODED = f"coded {OURS}"


def require_time(frames: pd.DataFrame) -> Timeline:
    """The frames' timeline. ELAN knows no frame numbers, so every video needs its times."""
    timeline = Timeline(frames)
    if not timeline.timed.all():
        sequence = timeline.videos["sequence"][~timeline.timed].iloc[0]
        raise InputError(
            f"ELAN needs each frame's time, and the measurements of {shorten(sequence)} give none. "
            "Give the video's frames per second with --fps."
        )
    return timeline


def write_elan(
    labels: pd.DataFrame, staging: Path, out: Path, shared: Collection[str] = ()
) -> list[str]:
    """Write a file for each video into `staging`, and say which edited ones in `out` were spared.

    `labels` are those of labels.csv, for whole videos. Sequences that several subjects have, here
    or in `shared`, go into a folder per subject.
    """
    timeline = require_time(labels)
    videos, rows = timeline.videos, timeline.footage.rows
    shared = {*shared, *videos["sequence"][videos["sequence"].duplicated()]}
    columns = {
        name: labels[name].to_numpy(np.float32, na_value=np.nan)[rows]
        for name in labels.columns.difference([*KEY, TIME])
    }
    # An event lasts until the next measured frame, as in events.csv.
    ends = np.where(
        np.r_[timeline.footage.follows[1:], False], np.roll(timeline.starts, -1), timeline.ends
    )
    spared, taken = [], set()
    for (subject, sequence), first, last in zip(videos.to_numpy(), timeline.first, timeline.last):
        part = slice(first, last + 1)
        tiers = _tiers(
            {name: values[part] for name, values in columns.items()}, timeline.footage.follows[part]
        )
        document = _document(subject, sequence, tiers, timeline.starts[part], ends[part])
        place = f"{subject}/{sequence}" if subject and sequence in shared else str(sequence)
        *folders, name = place.split("/")
        path = Path(*map(_safe, folders), f"{_safe(name)}.eaf")
        # Names that differ only in letter case are one file on many disks.
        if str(path).casefold() in taken or (staging / FOLDER / path).exists():
            path = path.with_stem(f"{path.stem}-{_tag(f'{subject}/{sequence}')}")
        taken.add(str(path).casefold())
        for number in counting(1):
            target = Path(FOLDER if number == 1 else f"{FOLDER}-{number}", path)
            if not (out / target).exists() or _may_replace(out / target):
                break
        if number > 1:
            spared.append(target.as_posix())
        (staging / target).parent.mkdir(parents=True, exist_ok=True)
        (staging / target).write_bytes(document)
    if not spared:
        return []
    return [f"ELAN files that were edited stay as they are. The new ones are {listing(spared)}."]


def _tiers(
    columns: dict[str, FloatArray], follows: BoolArray
) -> dict[str, list[tuple[int, int, str]]]:
    """For each tier, the first frame, the last frame and the text of each annotation."""
    codes, tiers = code_columns(columns), {}
    given = {code: columns[f"{code}_coded"] == 1 for code in codes if f"{code}_coded" in columns}
    whole = np.zeros(len(follows), bool)
    if len(given) == len(codes):
        whole = np.all(list(given.values()), axis=0)
    tiers["watched"] = [(first, last, CODED) for first, last in zip(*runs(whole, follows))]
    for code in codes:
        values, tiers[code] = columns[code], []
        marked = {"": values == 1}
        if is_intensity(code):
            marked = {f"{grade}; ": np.rint(values) == level for level, grade in GRADES.items()}
            marked["0; "] &= columns.get(au_of(code), values) == 1  # elsewhere, 0 goes unsaid
        for grade, present in marked.items():
            for first, last in zip(*runs(present, follows)):
                text = f"predicted {OURS}"
                if code in given and given[code][first : last + 1].all():
                    text = CODED
                elif f"{code}_p" in columns:
                    text = (
                        f"predicted, p = {columns[f'{code}_p'][first : last + 1].mean():.2f} {OURS}"
                    )
                tiers[code].append((first, last, grade + text))
    for code, coded in given.items():
        if (partly := coded & ~whole).any():
            tiers[f"watched {code}"] = [(a, b, CODED) for a, b in zip(*runs(partly, follows))]
    return tiers


def _document(
    subject: str,
    sequence: str,
    tiers: dict[str, list[tuple[int, int, str]]],
    starts: FloatArray,
    ends: FloatArray,
) -> bytes:
    eaf = Eaf(author="aurepro")
    eaf.adocument |= DOCUMENT
    eaf.remove_tier("default")
    eaf.properties = [(VIDEO_PROPERTY, json.dumps([subject, sequence])), (DIGEST_PROPERTY, "0")]
    # We never see the video. If it is not under this name, ELAN asks where it is.
    video = quote(sequence.rpartition("/")[2] + ".mp4")
    eaf.add_linked_file(f"file:///{video}", f"./{video}", "video/mp4")
    for tier, annotations in tiers.items():
        eaf.add_tier(tier, part=shorten(subject) or None)
        for first, last, text in sorted(annotations):
            start = round(1000 * starts[first])
            eaf.add_annotation(tier, start, max(round(1000 * ends[last]), start + 1), text)
    return signed(b'<?xml version="1.0" encoding="UTF-8"?>\n' + to_string(eaf).encode())


def _may_replace(path: Path) -> bool:
    return path.is_file() and is_as_written(path.read_bytes())


def _safe(name: str) -> str:
    """A name that every system takes for a plain file, and that no other id gives."""
    safe = UNSAFE.sub("-", name).encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore")
    return name if name and safe == name else f"{safe}-{_tag(name)}"


def _tag(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
