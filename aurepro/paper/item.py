"""One table or figure of a paper: the one way in which a notebook loads, reports and saves."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aurepro.data.databases import database_files, load_database
from aurepro.data.databases.tables import load_table
from aurepro.data.frames import tracked
from aurepro.evaluation import Estimate
from aurepro.paper import formats, scorecard
from aurepro.paper.fingerprints import STUDIES, imported_own_code
from aurepro.runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")


def item_label(name: str) -> str:
    """`lrbn/table_2` as its paper numbers it: LRBN Table II."""
    if name.startswith(f"{STUDIES}/"):
        return f"Study: {name.partition('/')[2].replace('_', ' ')}"
    paper, kind, number = name.replace("_", "/").split("/")
    numeral = ROMAN[int(number) - 1] if (paper, kind) == ("lrbn", "table") else number
    return f"{paper.upper()} {kind.capitalize()} {numeral}"


def _show(markdown: str | None = None, png: bytes | None = None) -> None:
    from IPython.display import Image, Markdown, display

    display(Markdown(markdown) if png is None else Image(png))


class Item:
    """Collects a notebook's numbers, shows its results, and writes them under `out` if given.

    Parameters
    ----------
    name : str
        The item, such as `lrbn/table_2`. It decides which printed numbers stand beside ours.
    data : path or "simulated"
        A folder of databases. Simulated results are stamped, and never compared with the paper's.
    out : path or None
        A folder to write tables and figures to. None only shows them.
    seed : int
        The notebook's seed.
    """

    def __init__(self, name: str, data: str | Path, out: str | Path | None, seed: int = 0) -> None:
        from aurepro.plots.theme import use_theme
        from aurepro.runtime.parallel import workers

        if out is not None and (Path(out) / "provenance.json").exists():
            raise InputError(f"{out} is kept by `aurepro reproduce`. Set `out` to another folder.")
        self.name, self.data, self.out, self.seed = name, data, out, seed
        self.simulated = data == "simulated"
        self._databases: set[str] = set()
        self._rows: dict[tuple[str, ...], tuple[float, ...]] = {}
        self._verdict: dict[str, str] = {}
        self._cluster = ExitStack()
        if scheduler := os.environ.get("AUREPRO_SCHEDULER"):
            self._cluster.enter_context(workers(scheduler=scheduler))
        use_theme()

    def load(self, database: str, *, landmarks: bool = False) -> pd.DataFrame | None:
        """A database's frame table; None if it is absent, or lacks landmarks that are needed."""
        self._databases.add(database)
        if not self.simulated and not database_files(database, self.data):
            return None
        frames = load_database(database, self.data)
        return None if landmarks and not tracked(frames).any() else frames

    def load_table(self, name: str) -> pd.DataFrame | None:
        """Another frame table of the data folder, such as `pain-scores`; None if it is absent."""
        self._databases.add(name.lower())
        return None if self.simulated else load_table(name, Path(self.data).expanduser())

    def printed(self, name: str) -> pd.DataFrame:
        """The numbers printed in an item, such as `lrbn/table_2`; none on simulated data.

        The columns are the scorecard's `database, method, setting, metric, au, printed`.
        """
        rows = scorecard.printed_numbers(name)[[*scorecard.KEY, "printed"]]
        return rows.iloc[:0] if self.simulated else rows

    def record(
        self, scores: pd.DataFrame, database: str, method: str = "", setting: float | None = None
    ) -> None:
        """Keep rows of `metric, au, value` and, if there is an interval, `low, high`.

        Parameters
        ----------
        scores : DataFrame
            The rows, as from `evaluation.score`.
        database, method : str
            As in `scorecard.csv`, such as `ckplus` and `model-based`.
        setting : float or None
            The share of the labels that was given.
        """
        share = "" if setting is None else str(float(setting))
        rows = scores.reindex(columns=["metric", "au", "value", "low", "high"])
        for metric, au, *values in rows.itertuples(index=False):
            self._rows[database, method, share, metric, au] = tuple(values)

    def _compared(self) -> pd.DataFrame:
        types = dict.fromkeys(scorecard.KEY, str) | {"measured": float, "low": float, "high": float}
        rows = pd.DataFrame([key + row for key, row in self._rows.items()], columns=list(types))
        return scorecard.compare(self.name, rows.astype(types), self.simulated)

    def scorecard(self) -> pd.DataFrame:
        """What was printed and what was recorded, in the columns of `scorecard.csv`."""
        return self._compared()[scorecard.COLUMNS]

    def layout(
        self,
        rows: Sequence[str],
        columns: Sequence[str],
        digits: int = 2,
        scale: float = 1,
        where: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """The scorecard's rows that match `where`, as a table of text with the printed lines.

        Parameters
        ----------
        rows, columns : sequence of str
            The scorecard's columns that run down and across, such as `method` and `au`.
        digits : int
            The decimals to show.
        scale : float
            100 shows percentages.
        where : dict or None
            For some of the scorecard's columns, the value or the values to keep.

        Returns
        -------
        DataFrame
            Text, for `Item.table`.
        """
        return scorecard.lay_out(self._compared(), rows, columns, digits, scale, where or {})

    def table(
        self, table: pd.DataFrame, extra: str = "", note: str = "", figure: "Figure | None" = None
    ) -> None:
        """Show a table and save it in four formats. `extra` names any but the item's main one."""
        from aurepro.plots.table import draw_table

        text, n_labels = formats.flatten(table)
        title = self._title(extra)
        notes = [note] if note else []
        if self.simulated:
            notes.insert(0, f"{formats.STAMP}.")
        markdown = formats.as_markdown(text, title, notes)
        self._save(extra, "csv", formats.as_csv(text, self.simulated).encode())
        self._save(extra, "md", markdown.encode())
        self._save(extra, "tex", formats.as_latex(text, n_labels, title, notes).encode())
        _show(markdown)
        if figure is not None:
            self.figure(figure, extra, note)
        elif self.out is not None:
            drawn = draw_table(text, n_labels)
            formats.caption(drawn, title, note, self.simulated)
            self._save(extra, "png", formats.as_picture(drawn, "png"))

    def figure(self, figure: "Figure", extra: str = "", note: str = "") -> None:
        """Show a figure and save it as PNG and PDF. `extra` names any but the item's main one."""
        import matplotlib.pyplot as plt

        formats.caption(figure, self._title(extra), note, self.simulated)
        png = formats.as_picture(figure, "png")
        self._save(extra, "png", png)
        if self.out is not None:
            self._save(extra, "pdf", formats.as_picture(figure, "pdf"))
        plt.close(figure)
        _show(png=png)

    def no_data(self, needed: str) -> None:
        """Stand in for a figure whose database is absent."""
        from matplotlib.figure import Figure

        figure = Figure((5, 0.8))
        figure.text(0, 0.5, f"No data: this needs {needed}.", size=12, va="center")
        self.figure(figure)
        self.finding(f"No data: this needs {needed}.")

    def claim(self, claim: str, gain: Estimate) -> None:
        """Judge one of the paper's claims by a paired gain that is positive where it holds."""
        if gain.low > 0:
            outcome = "Held"
        elif gain.high < 0:
            outcome = "Contradicted"
        else:
            outcome = "Not shown"
        numbers = f"{gain.value:+.3f}, 95% interval {gain.low:+.3f} to {gain.high:+.3f}"
        self._verdict[claim] = f"**{outcome}:** {claim} ({numbers})."

    def finding(self, sentence: str) -> None:
        """Add a computed sentence to the verdict."""
        self._verdict[sentence] = sentence

    def finish(self) -> None:
        """Show the verdict, and hand it with the scorecard's rows to `aurepro reproduce`."""
        self._cluster.close()
        compared = self._compared()
        rows = compared.loc[compared["in_paper"], scorecard.COLUMNS]
        counts = rows["status"].value_counts()
        tally = ", ".join(f"{count} *{status}*" for status, count in sorted(counts.items()))
        verdict = list(self._verdict.values())
        if self.simulated:
            verdict = ["Simulated data: no verdict on the paper."]
        elif tally:
            verdict.append(f"Against the printed numbers: {tally}.")
        elif not verdict:
            verdict = ["An illustration: no number to compare."]
        _show("\n".join(f"- {line}" for line in verdict))
        summary = {
            "verdict": verdict,
            "databases": sorted(self._databases),
            "own_code": imported_own_code(),
            "rows": rows.to_csv(index=False, header=False, float_format="%.6g").splitlines(),
        }
        self._save("", "json", json.dumps(summary).encode())

    def _title(self, extra: str) -> str:
        return item_label(self.name) + (f": {extra.replace('_', ' ')}" if extra else "")

    def _save(self, extra: str, suffix: str, content: bytes) -> None:
        if self.out is not None:
            stem = f"{self.name}_{extra}" if extra else self.name
            path = Path(self.out) / f"{stem}.{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
