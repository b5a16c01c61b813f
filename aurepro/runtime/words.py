"""Numbers and users' names, as they appear in messages and reports."""

from collections.abc import Collection
from itertools import islice

LONGEST_NAME = 60


def count(number: int, noun: str) -> str:
    """`1 frame`, `1,200 frames`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def shorten(name: object) -> str:
    """A user's text, cut to a bounded length and without control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) <= LONGEST_NAME:
        return text
    half = LONGEST_NAME // 2  # long names tend to differ at their ends
    return f"{text[: half - 1]}…{text[-half:]}"


def listing(names: Collection[object], most: int = 3) -> str:
    """The first few of some names, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shorten, islice(names, most))) + rest
