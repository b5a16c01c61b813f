"""The gallery: every claim on its first screen, what its words mean, and then each item."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from aurepro.paper.claims import OUTCOMES, Claim
from aurepro.paper.fingerprints import PAPERS, STUDIES, digest
from aurepro.paper.formats import escape_markdown, for_reading, markdown_row
from aurepro.paper.item import item_label
from aurepro.paper.runner.catalog import Notebook
from aurepro.paper.saving import real_record
from aurepro.runtime.errors import InputError
from aurepro.runtime.locations import GALLERY

HEADING = "# aurepro {}: {} data"
SIMULATED = (
    "**Everything here comes from simulated faces.** It shows that the code runs, and says "
    "nothing about the papers."
)
OUTCOME_WORDS = {
    "Held": "The whole 95% interval of the difference lies on the claim's side of 0. In LRBN "
    "Tables III and V, the difference is on that side and p is below .05.",
    "Inconclusive": "The interval includes 0, or p is not below .05. These data neither bear the "
    "claim out nor refute it.",
    "Contradicted": "The whole interval, or a significant difference, lies on the other side. "
    "That speaks of our implementation on these data, and does not show that the authors erred.",
}
WORDS = OUTCOME_WORDS | {
    "LRBN, MLML": "The two papers: Wang, Hao and Ji (2019), and Li et al. (2016). Both recognise "
    "facial action units (AUs).",
    "CK+, BP4D, SEMAINE, PAIN": "The databases. *BP4D → CK+* trains on one and tests on the other. "
    "*CK+ (1 of 2)* means one of the claim's two comparisons there.",
    "Image-driven": "LRBN's baseline: a support vector machine (SVM) for each AU.",
    "Model-based": "The SVMs, corrected by *the prior*: a model of which AUs go together.",
    "Expression": "The same, with a prior that has also learned from expressions.",
    "CG, Cut": "MLML's two solvers: conjugate gradients, and a minimum cut. Each uses features "
    "that are *Selected* for every AU, or *All* of them. *5%* is the share of labels given.",
    "F1, AP, PCC, ICC": "Scores of which more is better: agreement on presence, average "
    "precision, and two correlations of intensity. MLML's are in percent, and their differences in "
    "*points*.",
    "MSE": "The mean squared error of intensity, of which less is better.",
    "0.83 [0.81, 0.85]": "Our score and its 95% interval, from a bootstrap over subjects.",
    "Printed, quoted": "A printed number is the paper's own. A quoted one is what the paper cites "
    "from other work, which we did not run.",
    "Matching": "The printed number lies in our interval. Otherwise our score is *better* or "
    "*worse*, and our count or p-value *larger* or *smaller*. `scorecard.csv` says `above` or "
    "`below`, of the number alone.",
    "No data": "The database, or its landmarks, were not in the data folder.",
}


class Entry(NamedTuple):
    """A notebook, its record in `provenance.json` if it has one, and what a reader must know."""

    notebook: Notebook
    record: dict[str, Any]
    warnings: list[str]

    @property
    def link(self) -> str:
        return f"[{item_label(self.notebook.name)}](#{self.anchor})"

    @property
    def anchor(self) -> str:
        return re.sub(r"\W", "-", self.notebook.name)

    @property
    def claims(self) -> list[Claim]:
        return [Claim(*fields) for fields in self.record.get("claims", ())]


def check_folder(out: Path, kind: str, page: str = "gallery") -> None:
    """Refuse a folder that holds other results than ours on this kind of data."""
    for folder in (*PAPERS, STUDIES):
        if kind == "simulated" and any(map(real_record, out.glob(f"{folder}/*.json"))):
            raise InputError(
                f"{out} holds results that a notebook saved from real data. Choose another --out."
            )
    if (out / "README.md").is_file():
        heading = (out / "README.md").read_bytes().split(b"\n")[0].strip()
        other = "real" if kind == "simulated" else "simulated"
        if heading == HEADING.format(page, other).encode():
            raise InputError(
                f"{out} holds results from {other} data, and one folder never mixes real and "
                "simulated results. Choose another with --out."
            )
        if heading != HEADING.format(page, kind).encode():
            raise InputError(
                f"{out} has a README.md that the {page} would replace. Choose another --out."
            )


def table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    """A Markdown table of cells that are Markdown already."""
    return "\n".join(map(markdown_row, [heads, ["---"] * len(heads), *rows]))


def glossary(words: Mapping[str, str]) -> list[str]:
    """The section that explains a page's words."""
    lines = (f"- **{word}:** {meaning}" for word, meaning in words.items())
    return [_heading("##", "What the words mean", "words"), "\n".join(lines)]


def gallery(out: Path, kind: str, entries: list[Entry], sources: str) -> str:
    """The README of a folder of results."""
    items = [each for each in entries if not each.notebook.is_study]
    studies = [each for each in entries if each.notebook.is_study]
    parts = [HEADING.format("gallery", kind)]
    if kind == "simulated":
        parts.append(f"{SIMULATED} For that, see [the gallery from real data]({_real(out)}).")
    else:
        parts.append(
            "Each claim of the two papers, and where it held when we rebuilt it. A database that a "
            "row leaves out had no data for it. See [what the words mean](#words), and [the data "
            "and their gaps](#data)."
        )
    parts += _overview(items, judged=kind == "real")
    if studies:
        links = (f"- [{each.notebook.title}](#{each.anchor})" for each in studies)
        parts += ["**Studies beyond the printed items:**", "\n".join(links)]
    parts += glossary(WORDS)
    parts += [
        _heading("##", "The data", "data"),
        sources,
        "[scorecard.csv](scorecard.csv) has a row for each printed number, and "
        "[provenance.json](provenance.json) the versions, seeds, parameters and data.",
    ]
    if items:
        parts += ["## The papers' items", *(part for each in items for part in _section(out, each))]
    if studies:
        parts += ["## Studies", "These go beyond the papers, and count for or against no claim."]
        parts += [part for each in studies for part in _section(out, each)]
    return "\n\n".join(filter(None, parts))


def _real(out: Path) -> str:
    real = GALLERY / "README.md"
    if real.anchor != out.resolve().anchor:  # another drive
        return real.as_uri()
    return quote(Path(os.path.relpath(real, out)).as_posix())


def _heading(level: str, title: str, anchor: str) -> str:
    """With an anchor of our own, since GitHub and JupyterLab name a heading's differently."""
    return f'<a id="{anchor}"></a>\n\n{level} {title}'


def _overview(items: list[Entry], judged: bool) -> list[str]:
    """A row for each claim, with its tests under their outcomes; then the items that have none."""
    rows = []
    for entry in items:
        for topic in dict.fromkeys(claim.topic for claim in entry.claims):
            tests = [claim for claim in entry.claims if claim.topic == topic]
            outcomes = [_where(tests, outcome) for outcome in OUTCOMES] if judged else []
            rows.append([entry.link, escape_markdown(topic), *outcomes])
    heads = ["Item", "The paper claims that", *(OUTCOMES if judged else ())]
    groups = {
        "No data": [each for each in items if each.record.get("no_data")],
        "Described, with no test": [
            each for each in items if not each.claims and each.record.get("no_data") is False
        ],
        "Outdated, failed or at other settings": [each for each in items if each.warnings],
    }
    lines = [
        f"**{name}:** {', '.join(each.link for each in entries)}."
        for name, entries in groups.items()
        if entries
    ]
    return [table(heads, rows), *lines] if rows else lines


def _where(tests: list[Claim], outcome: str) -> str:
    """The tests that ended one way. Where several share a name, it says how many of them."""
    totals = Counter(claim.at for claim in tests)
    ended = Counter(claim.at for claim in tests if claim.outcome == outcome)
    names = [at if n == totals[at] else f"{at} ({n} of {totals[at]})" for at, n in ended.items()]
    return escape_markdown(", ".join(name.strip() or "✓" for name in names))


def _section(out: Path, entry: Entry) -> list[str]:
    """An item's verdict, its main table or figure, and the others in their notebook's order."""
    name, record = entry.notebook.name, entry.record
    parts = [_heading("###", entry.notebook.title, entry.anchor), *entry.warnings]
    parts.append("\n".join(f"- {line}" for line in record.get("verdict", ())))
    for extra, kind in sorted(record.get("shown", {}).items(), key=lambda pair: pair[0] != ""):
        stem = f"{name}_{extra}" if extra else name
        files = [file for file in record["files"] if file.rpartition(".")[0] == stem]
        if f"{stem}.md" in files and is_whole(out, f"{stem}.md", record):
            parts.append(for_reading((out / f"{stem}.md").read_text(encoding="utf-8")))
        if kind == "figure":
            picture = quote(f"{stem}.png")
            parts.append(f"[![{item_label(name)}]({picture})]({picture})")
        parts.append(" · ".join(f"[{Path(file).name}]({quote(file)})" for file in files))
    return parts


def is_whole(out: Path, file: str, record: dict[str, Any]) -> bool:
    """Whether one of an item's files is as it was built."""
    return (out / file).is_file() and digest([(out / file).read_bytes()]) == record["files"][file]
