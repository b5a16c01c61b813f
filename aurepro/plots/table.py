"""A table of text as a picture, ruled as in a journal."""

from functools import cache

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from aurepro.plots.theme import INK

FONT_SIZE, LINE, GAP = 9, 15, 11  # in points
FAINT = "#6f6f6f"


@cache
def _width(text: str) -> float:
    if not text:
        return 0
    font = FontProperties(size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def draw_table(table: pd.DataFrame, n_labels: int) -> Figure:
    """Draw a table of text. Numbers that are printed or quoted in a paper are grey.

    Parameters
    ----------
    table : DataFrame of str
        The cells, already formatted.
    n_labels : int
        How many of the first columns name the rows.

    Returns
    -------
    Figure
        A figure of the size of the table.
    """
    lines = [list(table.columns), *table.to_numpy().tolist()]
    widths = np.array([[_width(text) for text in line] for line in lines])
    widths[0] *= 1.15  # bold
    edges = np.r_[0, np.cumsum(widths.max(axis=0) + GAP)]
    figure = Figure((edges[-1] / 72, len(lines) * LINE / 72))
    figure.set_layout_engine("none")
    ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, edges[-1]), ylim=(len(lines), 0))
    ax.set_axis_off()
    for y, line in enumerate(lines):
        theirs = not {"printed", "quoted"}.isdisjoint(line[:n_labels])
        for x, text in enumerate(line):
            repeats_above = y > 1 and x < n_labels - 1 and line[: x + 1] == lines[y - 1][: x + 1]
            if not text or repeats_above:
                continue
            words = x < n_labels or (widths[1:, x] > 110).any()
            ax.text(
                edges[x] + GAP / 2 if words else edges[x + 1] - GAP / 2,
                y + 0.7,
                text,
                ha="left" if words else "right",
                size=FONT_SIZE,
                weight="bold" if y == 0 else "normal",
                color=FAINT if text == "no data" or (theirs and x >= n_labels - 1) else INK,
                style="italic" if text == "no data" else "normal",
                parse_math=False,
            )
        if y > 1 and n_labels > 1 and line[0] != lines[y - 1][0]:
            ax.axhline(y, color="#cccccc", linewidth=0.5)
    for y, thickness in ((0, 1.2), (1, 0.7), (len(lines), 1.2)):
        ax.axhline(y, color=INK, linewidth=thickness, clip_on=False)
    return figure
