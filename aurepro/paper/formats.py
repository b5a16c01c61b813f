"""A table as CSV, Markdown and LaTeX, and a figure as PNG and PDF, each with its stamp."""

import io
import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAMP = "SIMULATED DATA: not comparable with the paper"
SHORT = 26
UNBROKEN = str.maketrans({" ": "\N{NO-BREAK SPACE}", "-": "\N{NON-BREAKING HYPHEN}"})
TEX_SYMBOLS = str.maketrans(
    {"→": r"$\to$", "−": "$-$", "β": r"$\beta$", "γ": r"$\gamma$", "≤": r"$\le$", "≥": r"$\ge$"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "³": "$^3$", "²": "$^2$"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}"}
    | {character: "\\" + character for character in "&%$#_{}"}
)


def _as_text(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def flatten(table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Any table as text under one row of headings, and how many of its columns name the rows."""
    n_labels = 0 if isinstance(table.index, pd.RangeIndex) else table.index.nlevels
    names = [name or "" for name in table.index.names][:n_labels]
    heads = [" ".join(map(str, head)) if isinstance(head, tuple) else str(head) for head in table]
    text = table.map(_as_text).set_axis(range(len(heads)), axis=1).reset_index(drop=not n_labels)
    return text.astype(str).set_axis([*names, *heads], axis=1), n_labels


def as_csv(text: pd.DataFrame, simulated: bool) -> str:
    stamped = text.assign(data="simulated") if simulated else text
    return stamped.to_csv(index=False, lineterminator="\n")


def as_markdown(text: pd.DataFrame, n_labels: int, title: str, note: str, simulated: bool) -> str:
    """The title with its stamp, the table, and the note. Columns of numbers align right."""
    rules = [
        "---" if position < n_labels or column.str.match(r"[^\W\d]{4}").any() else "---:"
        for position, (_, column) in enumerate(text.items())
    ]
    heading = f"**{title}** · **{STAMP}**" if simulated else f"**{title}**"
    cells = [map(escape_markdown, line) for line in [text.columns, *text.to_numpy()]]
    rows = [markdown_row(line) for line in [cells[0], rules, *cells[1:]]]
    return "\n\n".join([heading, "\n".join(rows), note]).strip() + "\n"


def escape_markdown(text: str) -> str:
    """Text that stays text in a table's cell."""
    return re.sub(r"([\\|*<`]|(?<=])\()", r"\\\1", text).replace("\n", " ")


def markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def for_reading(markdown: str) -> str:
    """What `as_markdown` wrote, for a screen: no label twice, and the paper's lines in italics."""
    heading, table, *note = markdown.strip().split("\n\n")
    head, rules, *body = (line[2:-2].split(" | ") for line in table.splitlines())
    n_labels = rules.index("---:") if "---:" in rules else 0
    rows, above = [head, rules], [""] * len(head)
    for line in body:
        cells = [_unbroken(cell) for cell in line]
        for position in range(1, len(line)):
            if line[position] == "no data" and "no data" in line[:position]:
                cells[position] = "–"
        if {"printed", "quoted"} & set(line[:n_labels]):
            first = n_labels - 1
            cells[first:] = [f"*{cell}*" if cell else "" for cell in cells[first:]]
        for position in range(n_labels - 1):
            if line[: position + 1] == above[: position + 1]:
                cells[position] = ""
        rows.append(cells)
        above = line
    return "\n\n".join([heading, "\n".join(map(markdown_row, rows)), *note])


def _unbroken(cell: str) -> str:
    """A short cell, which a narrow column may break only before its interval."""
    if len(cell) > SHORT:
        return cell
    return cell.translate(UNBROKEN).replace("\N{NO-BREAK SPACE}[", " [")


def as_latex(text: pd.DataFrame, n_labels: int, title: str, notes: list[str]) -> str:
    head, *body = (
        " & ".join(cell.translate(TEX_SYMBOLS) for cell in line) + r" \\"
        for line in [text.columns, *text.to_numpy()]
    )
    caption = " ".join([f"{title}.", *notes]).translate(TEX_SYMBOLS)
    columns = "l" * n_labels + "r" * (text.shape[1] - n_labels)
    lines = [
        "% Needs the booktabs and graphicx packages.",
        r"\begin{table}",
        rf"\caption{{{caption}}}",
    ]
    lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def caption(figure: "Figure", title: str, note: str, simulated: bool) -> None:
    """Write the title and the stamp above a figure, and a note below it."""
    width, height = figure.get_size_inches()
    figure.text(0, 1 + 0.08 / height, title, weight="bold", size=10, va="bottom")
    if simulated:
        figure.text(0, 1 + 0.3 / height, STAMP, weight="bold", size=9, color="#b3261e", va="bottom")
    wrapped = textwrap.fill(note, max(60, int(width * 16)))
    figure.text(0, -0.08 / height, wrapped, size=8, color="#555555", va="top", parse_math=False)


def as_pictures(figure: "Figure", kinds: list[str]) -> dict[str, bytes]:
    """A `png` or a `pdf`, or both, without a date, so that the same inputs give the same bytes."""
    import matplotlib

    # Laid out and cropped once, which `savefig` would do by drawing each picture twice.
    figure.set_dpi(matplotlib.rcParams["savefig.dpi"])
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    for legend in figure.legends:  # or it would follow the edge of the cropped picture
        box = legend.get_bbox_to_anchor().transformed(figure.transFigure.inverted())
        legend.set_bbox_to_anchor(box, figure.transFigure)
    crop = figure.get_tightbbox().padded(0.1)
    pictures = {}
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        for kind in kinds:
            picture = io.BytesIO()
            metadata = {"CreationDate": None} if kind == "pdf" else None
            figure.savefig(picture, format=kind, metadata=metadata, bbox_inches=crop)
            pictures[kind] = picture.getvalue()
    return pictures
