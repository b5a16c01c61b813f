"""An item's files in the folder `out`, where a lesser run never replaces real results."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from aurepro.data.databases import DATABASE_NAMES
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import replacing


def real_record(path: Path) -> dict[str, Any] | None:
    """The record that a notebook left beside its results, if those are from real data."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) and not record.get("simulated") else None


class ItemFiles:
    """Writes an item's files, and beside them a JSON record of the run that made them."""

    def __init__(self, name: str, out: Path, simulated: bool) -> None:
        self.out, self.stem = out, out / name
        if (out / "provenance.json").exists():
            raise InputError(f"out is {out}, which `aurepro reproduce` keeps. Name another folder.")
        self._real = real_record(self._path("", "json"))
        if simulated and self._real is not None:
            raise self._refusal("this run is on simulated data")
        try:
            self.stem.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"out is {out}, which cannot be a folder: {error.strerror}.") from None

    def check_absent(self, database: str) -> None:
        """Refuse to go on without a database that the saved results had."""
        if self._real and database in self._real.get("found", ()):
            raise self._refusal(f"this run has no {DATABASE_NAMES.get(database, database)}")

    def check_measured(self, databases: Collection[str]) -> None:
        """Refuse a table that has `no data` where the saved one has scores."""
        if self._real and not set(self._real.get("measured", ())) <= set(databases):
            raise self._refusal("this run has no data for some of them")

    def check_empty(self) -> None:
        """Refuse to put `no data` in the place of any result."""
        if self._real and not self._real.get("no_data"):
            raise self._refusal("this run has no data for it")

    def write(self, extra: str, contents: dict[str, bytes], record: dict[str, Any]) -> None:
        """Save files by their suffixes. The record goes first, so that none is ever unprotected."""
        self._replace(self._path("", "json"), json.dumps(record).encode())
        for suffix, content in contents.items():
            self._replace(self._path(extra, suffix), content)

    def _path(self, extra: str, suffix: str) -> Path:
        return Path(f"{self.stem}_{extra}.{suffix}" if extra else f"{self.stem}.{suffix}")

    def _replace(self, path: Path, content: bytes) -> None:
        with replacing(path) as aside:
            aside.write_bytes(content)

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"out is {self.out}, which holds this item's results from real data, and {reason}. "
            f"Name another folder, or delete {self.stem}.json to let them be replaced."
        )
