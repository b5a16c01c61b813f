"""One table, figure or study: the one way in which a notebook loads, reports and saves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from aurepro.data.databases import DATABASES, database_files, load_database
from aurepro.data.databases.tables import load_table
from aurepro.data.frames import tracked
from aurepro.evaluation import Estimate
from aurepro.paper import claims, formats, jupyter, scorecard
from aurepro.paper.claims import Claim
from aurepro.paper.fingerprints import STUDIES, own_modules
from aurepro.paper.parameters import as_path, check_parameters, data_folder
from aurepro.paper.saving import ItemFiles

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


class Item:
    """Collects a notebook's numbers, shows its results, and writes them under `out` if given.

    In a notebook it also turns on a worker per core, and progress bars.

    Parameters
    ----------
    name : str
        An item such as `lrbn/table_2`, whose printed numbers stand beside ours, or a study such as
        `studies/flat_curve`, which adds nothing to the scorecard.
    data : path or "simulated"
        A folder of databases, from the notebook's folder or the project's. Simulated results are
        stamped, and never compared with the paper's.
    out : path or None
        A folder to write tables and figures to. None only shows them.
    seed : int
        The notebook's seed.
    """

    def __init__(self, name: str, data: str | Path, out: str | Path | None, seed: int = 0) -> None:
        from aurepro.plots.theme import use_theme

        jupyter.begin()
        self.check(seed=seed)
        self.name, self.seed, self.folder = name, seed, data_folder(data)
        self.simulated, self.is_study = self.folder is None, name.startswith(f"{STUDIES}/")
        self.out = None if out is None else as_path("out", out, "None").resolve()
        self._files = None if self.out is None else ItemFiles(name, self.out, self.simulated)
        self._found: dict[str, bool] = {}
        self._rows: dict[tuple[str, ...], tuple[float, ...]] = {}
        self._verdict: dict[str, Claim | str] = {}
        self._shown: dict[str, str] = {}
        self._no_data = False
        use_theme()

    def check(self, **parameters: Any) -> None:
        """Refuse, by its name, a parameter that cannot work. The rules are in `parameters.py`."""
        check_parameters(parameters)

    def load(self, database: str, *, landmarks: bool = False) -> pd.DataFrame | None:
        """A database's frame table; None if it is absent, or lacks landmarks that are needed."""
        frames = None
        if self.folder is None:
            frames = load_database(database, "simulated")
        elif files := database_files(database, self.folder):
            frames = jupyter.read_once(database, self.folder, files)
        if landmarks and frames is not None and not tracked(frames).any():
            frames = None
        return self._loaded(database, frames)

    def load_table(self, name: str) -> pd.DataFrame | None:
        """Another frame table of the data folder, such as `pain-scores`; None if it is absent."""
        if name in DATABASES:
            return self.load(name)
        return self._loaded(name.lower(), load_table(name, self.folder) if self.folder else None)

    def _loaded(self, name: str, frames: pd.DataFrame | None) -> pd.DataFrame | None:
        if frames is None and self._files:
            self._files.check_absent(name)
        self._found[name] = frames is not None
        return frames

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
        title, notes = self._title(extra), [note] if note else []
        markdown = formats.as_markdown(text, n_labels, title, note, self.simulated)
        if self._files:
            if not extra and not self.is_study:
                self._files.check_measured(self._measured())
            stamp = [f"{formats.STAMP}."] if self.simulated else []
            contents = {
                "csv": formats.as_csv(text, self.simulated).encode(),
                "md": markdown.encode(),
                "tex": formats.as_latex(text, n_labels, title, stamp + notes).encode(),
            }
            if figure is None:
                drawn = draw_table(text, n_labels)
                formats.caption(drawn, title, note, self.simulated)
                contents |= formats.as_pictures(drawn, ["png"])
            self._save(extra, "table", contents)
        jupyter.show(formats.for_reading(markdown))
        if figure is not None:
            self.figure(figure, extra, note)

    def figure(self, figure: "Figure", extra: str = "", note: str = "") -> None:
        """Show a figure and save it as PNG and PDF. `extra` names any but the item's main one."""
        import matplotlib.pyplot as plt

        plt.close(figure)
        formats.caption(figure, self._title(extra), note, self.simulated)
        pictures = formats.as_pictures(figure, ["png", "pdf"] if self._files else ["png"])
        self._save(extra, "figure", pictures)
        jupyter.show(png=pictures["png"])

    def no_data(self, needed: str, table: pd.DataFrame | None = None) -> None:
        """Say what is absent, and skip the cells up to `finish`. End a cell with this call.

        Parameters
        ----------
        needed : str
            The end of the sentence "This needs".
        table : DataFrame or None
            What can be shown all the same, such as the printed numbers.
        """
        from matplotlib.figure import Figure

        if self._files:
            self._files.check_empty()
        self._no_data = True
        self.finding(sentence := f"No data: this needs {needed}.")
        if table is None:
            figure = Figure((5, 0.8))
            figure.text(0, 0.5, sentence, size=12, va="center")
            self.figure(figure)
        else:
            self.table(table, note=sentence)
        if not jupyter.skip_to_finish():  # a script has no cells to skip
            self.finish()
            raise SystemExit

    def claim(
        self,
        sentence: str,
        gain: Estimate,
        topic: str = "",
        at: str = "",
        *,
        less_is_better: bool = False,
        points: bool = False,
        remark: str = "",
    ) -> None:
        """Judge a claim by the interval of a paired difference.

        Parameters
        ----------
        sentence : str
            What is claimed, with no result in it: `--sweep` counts by this sentence.
        gain : Estimate
            The favoured method's score less the other's.
        topic, at : str
            The claim's row in the gallery's first table, and this test's name in that row.
        less_is_better : bool
            Whether the score is an error, so that the claim holds below 0.
        points : bool
            Give the difference in percentage points. MLML's items always do, like their tables.
        remark : str
            More evidence, in words.
        """
        evidence = [claims.in_words(gain, points or self.name.startswith("mlml/"))]
        if less_is_better:
            evidence.append("less is better")
        if remark:
            evidence.append(remark)
        outcome = claims.outcome(gain, less_is_better)
        self.finding(Claim(sentence, outcome, "; ".join(evidence), topic or sentence, at))

    def finding(self, finding: str | Claim) -> None:
        """Add a computed sentence to the verdict, or a claim that is judged by another test."""
        self._verdict[finding.sentence if isinstance(finding, Claim) else finding] = finding

    def finish(self) -> None:
        """Show the verdict, and hand it with the scorecard's rows to `aurepro reproduce`."""
        jupyter.stop_skipping()
        compared = self._compared()
        rows = compared.loc[compared["in_paper"], scorecard.COLUMNS]
        verdict = [str(each) for each in self._verdict.values()]
        if self.simulated and not self._no_data:
            verdict = ["Simulated data: no verdict on the paper."]
        elif len(rows):
            verdict.append(claims.tally(rows))
        elif not verdict and not self.is_study:
            verdict = ["An illustration: no number to compare."]
        jupyter.show("\n".join(f"- {line}" for line in verdict))
        if self._files:
            summary = {
                "verdict": verdict,
                "claims": [each for each in self._verdict.values() if isinstance(each, Claim)],
                "own_code": bool(own_modules()),
                "rows": rows.to_csv(index=False, header=False, float_format="%.6g").splitlines(),
            }
            self._files.write("", {}, self._record() | summary)

    def _title(self, extra: str) -> str:
        return item_label(self.name) + (f": {extra.replace('_', ' ')}" if extra else "")

    def _measured(self) -> list[str]:
        return sorted({database for database, *_ in self._rows})

    def _record(self) -> dict[str, Any]:
        """What the saved files were made from, and the order in which they were shown."""
        return {
            "simulated": self.simulated,
            "databases": sorted(self._found),
            "found": sorted(name for name, found in self._found.items() if found),
            "measured": self._measured(),
            "no_data": self._no_data,
            "shown": self._shown,
        }

    def _save(self, extra: str, kind: str, contents: dict[str, bytes]) -> None:
        self._shown[extra] = kind
        if self._files:
            self._files.write(extra, contents, self._record())
