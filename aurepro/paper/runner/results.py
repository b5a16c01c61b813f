"""A folder of results: its scorecard, its provenance and its gallery."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aurepro.paper.fingerprints import digest, versions
from aurepro.paper.item import item_label
from aurepro.paper.runner.catalog import Notebook
from aurepro.paper.scorecard import COLUMNS
from aurepro.runtime.errors import InputError
from aurepro.runtime.locations import GALLERY
from aurepro.runtime.outputs import move_into

HEADING = "# aurepro gallery: {} data"
INTRODUCTION = {
    "simulated": (
        "**Everything here comes from simulated faces.** It shows that the code runs, and says "
        "nothing about the papers. For that, see [the gallery built from real data]({real})."
    ),
    "real": (
        "Each item is rebuilt from the databases, with the printed numbers beside ours. Brackets "
        "hold a 95% interval from a bootstrap over subjects. A printed number *matches* when it "
        "lies in that interval; otherwise ours is *above* or *below* it."
    ),
}


def check_folder(out: Path, kind: str) -> None:
    """Refuse a folder whose README is not a gallery of this kind of data."""
    if (out / "README.md").is_file():
        heading = (out / "README.md").read_bytes().split(b"\n")[0].strip()
        other = "real" if kind == "simulated" else "simulated"
        if heading == HEADING.format(other).encode():
            raise InputError(
                f"{out} holds results from {other} data, and one folder never mixes real and "
                "simulated results. Choose another with --out."
            )
        if heading != HEADING.format(kind).encode():
            raise InputError(
                f"{out} has a README.md that the gallery would replace. Choose another --out."
            )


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
            and all(
                (self.out / name).is_file() and digest([(self.out / name).read_bytes()]) == then
                for name, then in record["files"].items()
            )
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
            "verdict": summary["verdict"],
        }
        self.publish(staging)
        self.failed_copy(notebook).unlink(missing_ok=True)
        for name in earlier.keys() - files.keys():
            (self.out / Path(notebook.name).parent / Path(name).name).unlink(missing_ok=True)

    def publish(self, staging: Path) -> None:
        """Write the scorecard, provenance and gallery, and move them in with all that is staged."""
        built = [each for each in self.notebooks if each.name in self.items]
        rows = [row for each in built for row in self.rows.get(each.name, [])]
        provenance = {
            "data": self.kind,
            "versions": versions(),
            "databases": self.databases,
            "items": {each.name: self.items[each.name] for each in built},
        }
        texts = {
            "scorecard.csv": "\n".join([",".join(COLUMNS), *rows]),
            "provenance.json": json.dumps(provenance, indent=1, ensure_ascii=False),
            "README.md": self._gallery(built),
        }
        for name, text in texts.items():
            content, target = f"{text}\n".encode(), self.out / name
            if not target.is_file() or target.read_bytes() != content:
                (staging / name).write_bytes(content)
        move_into(self.out, staging)

    def _gallery(self, built: list[Notebook]) -> str:
        real = GALLERY / "README.md"
        same_drive = real.anchor == self.out.resolve().anchor
        link = (
            quote(Path(os.path.relpath(real, self.out)).as_posix()) if same_drive else real.as_uri()
        )
        parts = [
            HEADING.format(self.kind),
            INTRODUCTION[self.kind].format(real=link),
            "[scorecard.csv](scorecard.csv) has a row for each printed number, and "
            "[provenance.json](provenance.json) the versions, seeds, parameters and data.",
        ]
        parts += self._sources()
        studies = [each for each in built if each.paper == "studies"]
        for notebook in self.notebooks:
            if notebook in studies[:1]:
                parts.append("# Studies")
            if notebook in built or notebook.name in self.failed:
                parts.append(f"## {notebook.title}")
            if notebook.name in self.failed:
                parts.append("**The last run of this notebook failed.**")
            if notebook in built:
                parts += self._entry(notebook)
        return "\n\n".join(parts)

    def _sources(self) -> list[str]:
        """The folder's own account of its data, as long as it names these very databases."""
        path = self.out / "SOURCES.md"
        text = path.read_text(encoding="utf-8").strip() if path.is_file() else ""
        present = [each for each in self.databases.values() if each]
        if self.kind == "real" and all(each["digest"] in text for each in present):
            return [text]
        return []

    def _entry(self, notebook: Notebook) -> list[str]:
        record, parts = self.items[notebook.name], []
        if not self.is_current(notebook):
            parts.append("**Outdated:** its code, data or files have changed since it was built.")
        changed = [
            f"`{name}={value}`"
            for name, value in record["parameters"].items()
            if value != notebook.defaults.get(name)
        ]
        if changed:
            parts.append(f"Built with {', '.join(changed)}.")
        pictures = [name for name in record["files"] if name.endswith(".png")]
        return [
            *parts,
            "\n".join(f"- {line}" for line in record["verdict"]),
            *(f"![{item_label(notebook.name)}]({name})" for name in pictures),
            " · ".join(
                f"[{Path(name).name}]({name})" for name in record["files"] if name not in pictures
            ),
        ]
