"""A folder of results: what it holds, what is outdated, and its scorecard and provenance."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aurepro.data.databases import DATABASES
from aurepro.paper.fingerprints import digest, versions
from aurepro.paper.runner.catalog import Notebook
from aurepro.paper.runner.gallery import Entry, gallery, is_whole
from aurepro.paper.scorecard import COLUMNS
from aurepro.runtime.outputs import move_into


class Results:
    """What a folder holds, and from which code, data and parameters each item was built."""

    def __init__(
        self, out: Path, kind: str, notebooks: list[Notebook], databases: Mapping[str, Any]
    ) -> None:
        self.out, self.kind, self.notebooks, self.databases = out, kind, notebooks, databases
        self.failed: set[str] = set()
        self.rows: dict[str, list[str]] = {}
        try:
            self.items = json.loads((out / "provenance.json").read_bytes())["items"]
            for row in (out / "scorecard.csv").read_text(encoding="utf-8").splitlines()[1:]:
                self.rows.setdefault("/".join(row.split(",")[:2]), []).append(row)
        except (FileNotFoundError, KeyError, ValueError):  # without a record, nothing is current
            self.items = {}

    def is_current(self, notebook: Notebook) -> bool:
        """Whether an item's files and rows are those that today's code and data gave."""
        # Taken before any run, so that an edit during one outdates its result.
        record, code = self.items.get(notebook.name), notebook.fingerprint
        return (
            record is not None
            and record["code"] == code
            and record["versions"] == versions()
            and all(self.databases.get(name) == then for name, then in record["databases"].items())
            and record["rows"] == digest(self.rows.get(notebook.name, []))
            and all(is_whole(self.out, name, record) for name in record["files"])
        )

    def needs_run(self, notebook: Notebook, parameters: dict[str, Any]) -> bool:
        """Whether to build an item. One that imports a user's own module is built every time."""
        return not (
            self.is_current(notebook)
            and not self.items[notebook.name]["own_code"]
            and self.items[notebook.name]["parameters"] == parameters
            and (self.out / "executed" / f"{notebook.name}.ipynb").is_file()
        )

    def failed_copy(self, notebook: Notebook) -> Path:
        """Where a failed run is kept, with its traceback."""
        return self.out / "executed" / f"{notebook.name}.failed.ipynb"

    def add(self, notebook: Notebook, parameters: dict[str, Any], staging: Path) -> None:
        """Publish what a notebook wrote to `staging`, in place of the item's earlier files."""
        handed_over = staging / f"{notebook.name}.json"
        summary = json.loads(handed_over.read_bytes())
        handed_over.unlink()
        files = {
            path.relative_to(staging).as_posix(): digest([path.read_bytes()])
            for path in sorted(handed_over.parent.iterdir())
        }
        earlier = self.items.get(notebook.name, {"files": {}})["files"]
        self.rows[notebook.name] = summary["rows"]
        self.items[notebook.name] = {
            "parameters": parameters,
            "databases": {name: self.databases.get(name) for name in summary["databases"]},
            "code": notebook.fingerprint,
            "own_code": summary["own_code"],
            "versions": versions(),
            "rows": digest(summary["rows"]),
            "files": files,
        } | {name: summary[name] for name in ("verdict", "claims", "no_data", "shown")}
        move_into(self.out, staging)  # first, since the gallery reads its tables from there
        self.publish(staging)
        self.failed_copy(notebook).unlink(missing_ok=True)
        for name in earlier.keys() - files.keys():
            (self.out / Path(notebook.name).parent / Path(name).name).unlink(missing_ok=True)

    def publish(self, staging: Path) -> None:
        """Write the scorecard, provenance and gallery, and move them in."""
        built = [each for each in self.notebooks if each.name in self.items]
        rows = [row for each in built for row in self.rows.get(each.name, [])]
        used = {
            *DATABASES,
            *(name for each in built for name in self.items[each.name]["databases"]),
        }
        databases = {name: each for name, each in self.databases.items() if name in used}
        entries = [
            self._entry(each)
            for each in self.notebooks
            if each in built or each.name in self.failed
        ]
        provenance = {
            "data": self.kind,
            "versions": versions(),
            "databases": databases,
            "items": {each.name: self.items[each.name] for each in built},
        }
        texts = {
            "scorecard.csv": "\n".join([",".join(COLUMNS), *rows]),
            "provenance.json": json.dumps(provenance, indent=1, ensure_ascii=False),
            "README.md": gallery(self.out, self.kind, entries, self._sources(databases)),
        }
        for name, text in texts.items():
            content, target = f"{text}\n".encode(), self.out / name
            if not target.is_file() or target.read_bytes() != content:
                (staging / name).write_bytes(content)
        move_into(self.out, staging)

    def _sources(self, databases: Mapping[str, Any]) -> str:
        """The folder's own account of its data, as long as it names these very databases."""
        path = self.out / "SOURCES.md"
        text = path.read_text(encoding="utf-8").strip() if path.is_file() else ""
        present = [each for each in databases.values() if each]
        if self.kind == "real" and all(each["digest"] in text for each in present):
            return text
        return ""

    def _entry(self, notebook: Notebook) -> Entry:
        record, warnings = self.items.get(notebook.name, {}), []
        if notebook.name in self.failed:
            warnings.append("**The last run of this notebook failed.**")
        if record and not self.is_current(notebook):
            warnings.append(
                "**Outdated:** its code, data or files have changed since it was built."
            )
        changed = [
            f"`{name}={value}`"
            for name, value in record.get("parameters", {}).items()
            if value != notebook.defaults.get(name)
        ]
        if changed:
            warnings.append(f"Built with {', '.join(changed)}.")
        return Entry(notebook, record, warnings)
