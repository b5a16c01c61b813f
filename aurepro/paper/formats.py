"""A table as CSV, Markdown and LaTeX, and a figure as PNG and PDF, each with its stamp."""

import io
import textwrap
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STAMP = "SIMULATED DATA: not comparable with the paper"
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


def as_markdown(text: pd.DataFrame, title: str, notes: list[str]) -> str:
    lines = [text.columns, ["---"] * text.shape[1], *text.to_numpy()]
    rows = ("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
    return "\n\n".join([f"**{title}**", "\n".join(rows), *notes]) + "\n"


def as_latex(text: pd.DataFrame, n_labels: int, title: str, notes: list[str]) -> str:
    head, *body = (
        " & ".join(cell.translate(TEX_SYMBOLS) for cell in line) + r" \\"
        for line in [text.columns, *text.to_numpy()]
    )
    caption = " ".join([f"{title}.", *notes]).translate(TEX_SYMBOLS)
    columns = "l" * n_labels + "r" * (text.shape[1] - n_labels)
    lines = ["% Needs the booktabs package.", r"\begin{table}", rf"\caption{{{caption}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def caption(figure: "Figure", title: str, note: str, simulated: bool) -> None:
    """Write the title and the stamp above a figure, and a note below it."""
    width, height = figure.get_size_inches()
    figure.text(0, 1 + 0.08 / height, title, weight="bold", size=10, va="bottom")
    if simulated:
        figure.text(0, 1 + 0.3 / height, STAMP, weight="bold", size=9, color="#b3261e", va="bottom")
    wrapped = textwrap.fill(note, max(60, int(width * 16)))
    figure.text(0, -0.08 / height, wrapped, size=8, color="#555555", va="top", parse_math=False)


def as_picture(figure: "Figure", kind: str) -> bytes:
    """A `png` or `pdf` without a date, so that the same inputs give the same bytes."""
    picture = io.BytesIO()
    metadata = {"CreationDate": None} if kind == "pdf" else None
    figure.savefig(picture, format=kind, metadata=metadata)
    return picture.getvalue()
