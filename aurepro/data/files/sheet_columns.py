"""What the columns of a coding sheet mean: AUs with their sides, intensities and coders."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from aurepro.data.columns import AU_LIKE, canonical_names, plain
from aurepro.data.files.notation import to_number
from aurepro.data.frames import (
    DETECTED,
    INTENSITY,
    OCCURRENCE,
    PROBABILITY,
    SCORE,
    au_column,
    au_columns,
    detector_columns,
    kind_of,
)
from aurepro.facs import AU_NAMES

SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
KINDS = {
    **dict.fromkeys(("", "occurrence", "occ", "presence", "present", "0_1"), OCCURRENCE),
    **dict.fromkeys(("intensity", "int", "score", "level", "strength", "0_5", "a_e"), INTENSITY),
}
PICTURE = re.compile(r"(image|picture|photo|img)(_?(id|name|file))?")
CODER = re.compile(r"(?:^|_)((?:coder|rater)_?[^_]+)$")
REMARKS = re.compile(r".*_(notes?|comments?|remarks?)")
SAMPLE_ROWS = 5_000


def sheet_names(header: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """For each coder, what each column is called; the other coders' columns are called "".

    `AU12 (Ann)` beside `AU12 (Bob)` makes two coders. A sheet with one has the single key "".
    """
    names, remarks = list(canonical_names(header)), {}
    measured = _has_measurements(names)
    codes = {place: code for place, cell in enumerate(header) if (code := _parse(cell))}
    has_sides = any(name.endswith("_left") for name, _ in codes.values())
    for place, (name, remark) in codes.items():
        # Unless the sheet shows otherwise, these two spellings are a detector's.
        spelled_as_guess = (
            header[place].strip().endswith("_score" if has_sides else ("_score", "_r"))
        )
        if kind_of(names[place]) != SCORE or not (measured or spelled_as_guess):
            names[place], remarks[place] = name, remark
    pictures = [place for place, cell in enumerate(header) if PICTURE.fullmatch(plain(cell))]
    if pictures and not {"sequence", "frame"} & set(names):
        names[pictures[0]] = "sequence"

    uses = Counter(name for name, _ in {(names[place], remarks[place]) for place in remarks})
    coders = list(dict.fromkeys(remarks[place] for place in remarks if uses[names[place]] > 1))
    if not coders:
        return {"": tuple(names)}
    owners = {place: remark if remark in coders else coders[0] for place, remark in remarks.items()}
    return {
        coder: tuple(
            name if owners.get(place, coder) == coder else "" for place, name in enumerate(names)
        )
        for coder in coders
    }


def sheet_code_columns(names: Iterable[str]) -> list[str]:
    """The columns of codes, those for one side of the face included."""
    kinds = (OCCURRENCE, INTENSITY)
    return [name for name in dict.fromkeys(names) if kind_of(without_side(name)) in kinds]


def without_side(name: str) -> str:
    """`AU14` for `AU14_left`."""
    return name.removesuffix("_left").removesuffix("_right")


def unread_au_columns(
    header: Sequence[str], names: Sequence[str], rows: Iterable[tuple[object, list[str]]] = ()
) -> list[str]:
    """The columns that look like an AU, and are neither codes nor plainly a detector's guesses.

    `AU12_score` may be a person's. Landmarks beside it, or a fraction in its `rows`, rule that out.
    """
    read = {"", *sheet_code_columns(names), *detector_columns(names)}
    unread = [
        place
        for place, name in enumerate(map(plain, header))
        if (AU_LIKE.search(name) or re.fullmatch(r"[lr]_?\d\d?", name))
        and names[place] not in read
        and not REMARKS.fullmatch(name)
    ]
    scores = [place for place, name in enumerate(names) if kind_of(name) == SCORE]
    if scores and not _has_measurements(names):
        cells = (row[p] for _, row in islice(rows, SAMPLE_ROWS) for p in scores if p < len(row))
        if not any(to_number(cell.strip()) % 1 > 0 for cell in cells):
            unread += scores
    return [header[place].strip() for place in unread]


def _has_measurements(names: Sequence[str]) -> bool:
    return bool({"x_40", "success"} & set(names) or au_columns(names, DETECTED, PROBABILITY))


def _parse(written: str) -> tuple[str, str] | None:
    """The name of a column of codes, such as `AU14_intensity_left`, and the remark on it."""
    brackets = re.search(r"[(\[](.*)[)\]]", written)
    remark = brackets[1].strip() if brackets else ""
    name = plain(written.replace(brackets[0], " ") if brackets else written)
    if plain(remark) in SIDES or plain(remark) in KINDS:
        name, remark = plain(written), ""
    if coder := CODER.search(name):
        name, remark = name[: coder.start()], coder[1]
    match = re.fullmatch(r"(l|r|left|right)?_?(?:au|ad|action_unit)_?([lr])?0*(\d+)_?(.*)", name)
    if not match:
        return None
    au = f"AU{match[3]}"
    rest = match[4].replace(plain(AU_NAMES.get(au, "")), "")
    words = [word for word in (match[1], match[2], *rest.split("_")) if word]
    sides = {SIDES[word] for word in words if word in SIDES}
    kind = KINDS.get("_".join(word for word in words if word not in SIDES))
    if kind is None or len(sides) > 1:
        return None
    return "_".join([au_column(au, kind), *sides]), remark
