"""What marks mean: an AU and its intensity, a watched stretch, or nothing."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.codes.facs_strings import parse_facs_string
from aurepro.data.codes.marks import EDITED, ORIGINAL, OURS, place_of, refuse_first
from aurepro.data.codes.sheets import code_named
from aurepro.data.columns import plain
from aurepro.data.files.notation import LETTERS
from aurepro.data.frames import INTENSITY, au_column, au_of, is_intensity
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import shorten

# A mark is an event, a watched stretch, a tier that says which codes were looked for, or other.
EVENT, WATCHED, TIER, OTHER = "event", "watched", "tier", "other"
AU_LIKE = re.compile(r"(?i)(?<![a-z])[lr]?a[ud][\s_]?[lr]?\d")
WATCHED_NAME = re.compile(r"(?i)watched(?:[\W_]+(.*))?")
FACS_TIER = re.compile(r"(^|_)(aus?|facs|action_units?|faces?|facial|default)(_|$)")
LEVEL = re.compile(r"(?i)(?:intensity|level)?[\s:=_]*([A-E0-5])(?:\.0)?(?:\s*[-:(]\s*[a-z]{3}.*)?")
ABSENT = ("no", "false", "absent")
ELAN = ["tiers", "annotations"]
FILE = ["file", "sequence"]


class Meaning(NamedTuple):
    role: str
    code: str = ""  # empty for all of them
    level: float = np.nan
    graded: bool = False  # whether the level can only be an intensity: a 1 may say "present"


def looks_like_code(name: str) -> bool:
    """Whether a column's name is meant as an AU's, or as `watched`."""
    return bool(AU_LIKE.search(name) or WATCHED_NAME.fullmatch(name.strip()))


def interpret(marks: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A row for each meaning of each mark, and the names that mean nothing to us."""
    marks = marks.reset_index(drop=True)
    marks["kind"] = marks.groupby(["name", "text"], sort=False).ngroup()
    kinds = marks.drop_duplicates("kind")
    facs_tiers, meanings = _facs_tiers(kinds), []
    for index, kind, name, text in kinds[["kind", "name", "text"]].itertuples():
        try:
            meanings += [(kind, *each) for each in _meanings(name, text, name in facs_tiers)]
        except ValueError as advice:
            raise InputError(f"{place_of(marks.loc[index])}: {advice}") from None
    events = marks.merge(pd.DataFrame(meanings, columns=["kind", *Meaning._fields]), on="kind")
    events = events.astype({"role": str, "code": str, "level": float, "graded": bool})
    events["coder"] = events["coder"].str.strip().str.casefold()
    events["ours"] = events["text"].str.contains(OURS, regex=False)
    ignored = events["name"][events["role"] == OTHER].unique()

    used = events["role"].isin([EVENT, WATCHED])
    faulty = used & (events["problem"] != "")
    if faulty.any():
        refuse_first(events, faulty, events["problem"][faulty].iloc[0])
    backwards = used & (events["end"] < events["start"])
    refuse_first(events, backwards, "the offset lies before the onset. Correct one of them.")
    no_event = events["start"].isna() | ((events["level"] == 0) & ~events["graded"])
    events.loc[no_event & (events["role"] == EVENT), "role"] = TIER
    return events.drop(columns=["kind", "text", "problem"]), list(ignored)


def settle_people(events: pd.DataFrame) -> pd.DataFrame:
    """Give every row of a file the coder, the subject and the rank that the file implies."""
    # In ELAN, people are written on tiers, and often on one tier for all.
    events = events[~events["layout"].isin(ELAN) | (events["role"] != OTHER)].copy()
    from_elan = events["layout"].isin(ELAN)
    for who in ("subject", "coder"):
        named = events[who].where(from_elan & (events[who] != ""))
        if named.notna().any():
            by_file = named.groupby([events[key] for key in FILE])
            events[who] = events[who].mask(
                by_file.transform("nunique") == 1, by_file.transform("first")
            )
    exported = events.groupby(FILE)["ours"].transform("any") & (events["revision"] == ORIGINAL)
    events.loc[exported, "revision"] = EDITED
    events.loc[events["revision"] != ORIGINAL, "coder"] = ""

    # Stretches that name no coder serve all coders of their video, as does ELAN's only such tier.
    watched = events["role"] == WATCHED
    watchers = events["coder"].where(watched).groupby([events[key] for key in FILE])
    for_all = watched & (
        (events["coder"] == "") | (from_elan & (watchers.transform("nunique") < 2))
    )
    coders = events.loc[events["role"].isin([EVENT, TIER]), [*FILE, "coder"]].drop_duplicates()
    shared = events[for_all].merge(coders, "left", FILE, suffixes=("_own", ""))
    shared["coder"] = shared["coder"].fillna(shared.pop("coder_own"))
    events = pd.concat([events[~for_all], shared], ignore_index=True)
    # Someone who marked only other behaviours did not look for AUs.
    looked = events["coder"].isin(events["coder"][events["role"] != OTHER].unique())
    return events[looked].reset_index(drop=True)


def codes_named(events: pd.DataFrame) -> set[str]:
    """Every AU that a mark names, and the intensities of those that have any."""
    named = events[events["code"] != ""]
    graded = {au_column(au_of(code), INTENSITY) for code in named["code"][named["graded"]].unique()}
    return graded | set(map(au_of, named["code"].unique()))


def _facs_tiers(kinds: pd.DataFrame) -> set[str]:
    """The tiers whose texts are AUs. Bare numbers under another name may well be trials."""
    found = set()
    for name, text in kinds[["name", "text"]].itertuples(index=False):
        first = _parts(text)[0]
        evident = FACS_TIER.search(plain(name)) or AU_LIKE.search(first) or "+" in first
        if name not in found and evident and _codes(first):
            found.add(name)
    return found


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.strip("|").split("|")]


@lru_cache(maxsize=2**12)
def _codes(name: str) -> dict[str, float] | None:
    """The codes in a FACS string or a column's name, with any intensities; else None."""
    with suppress(ValueError):
        if (face := parse_facs_string(name)) is not None:
            return {f"AU{au}": level for au, level in face.items()}
    code = code_named(name)
    return {code: np.nan} if code else None


def _meanings(name: str, text: str, holds_facs: bool) -> list[Meaning]:
    """Raises ValueError for what looks like an AU and cannot be read: it is never dropped."""
    name, parts = name.strip(), _parts(text)
    if holds_facs and not looks_like_code(name) and _codes(name) is None:
        name, *parts = parts
        if not name:
            return [Meaning(TIER)]
    if watched := WATCHED_NAME.fullmatch(name):
        return _watched(watched[1], parts)
    codes = _codes(name)
    if codes is None:
        if AU_LIKE.search(name) or re.match(r"[LR]?\d+[A-Z]?($|[\s+.,])", name):
            raise ValueError(
                f"found {shorten(name)}. Name an AU like AU12 or AU12_intensity, or several like "
                "1+2+5B, with intensities as letters."
            )
        return [Meaning(OTHER)]
    meanings = []
    for code, own_level in codes.items():
        level, graded = (own_level, True) if own_level > 0 else _level(parts, code)
        meanings.append(Meaning(EVENT, code, level, graded or is_intensity(code)))
    return meanings or [Meaning(TIER)]


def _watched(rest: str | None, parts: list[str]) -> list[Meaning]:
    if parts[0].casefold() in (*ABSENT, "0"):
        return [Meaning(OTHER)]
    if not rest and not (AU_LIKE.match(parts[0]) and _codes(parts[0])):
        return [Meaning(WATCHED)]
    if not (codes := _codes(rest or parts[0])):
        raise ValueError(
            f"found watched {shorten(rest)}. Write watched, or watched AU12 for one code."
        )
    return [Meaning(WATCHED, code, graded=is_intensity(code)) for code in codes]


def _level(parts: list[str], code: str) -> tuple[float, bool]:
    """The intensity in the text or the modifiers of an AU's mark, and whether it surely is one."""
    for part in parts:
        for word in map(str.strip, re.split(r"[;]|,(?!\d)", part)):
            if word.casefold() in ABSENT:
                return 0, False
            if match := LEVEL.fullmatch(word):
                level = LETTERS.get(match[1].upper()) or int(match[1])
                return level, match[1] not in ("0", "1", au_of(code)[2:])
            named = _codes(word) or {}
            if set(named) - {code, au_of(code)} or (
                not named and re.fullmatch(r"[-\d.,]*\d|[A-E]([-+/ ]+[A-E])+|[F]", word)
            ):
                raise ValueError(
                    f"found {shorten(word)} for {code}. Write its intensity as one of A to E or "
                    "1 to 5, and give any other AU a mark of its own."
                )
            if named.get(au_of(code), np.nan) > 0:
                return named[au_of(code)], True
    return np.nan, False
