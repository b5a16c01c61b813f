"""`Study`: all that `complete` found, from which the command, the report and notebooks draw."""

import html
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from aurepro.coder.model import Model
from aurepro.coder.storage import write_model
from aurepro.runtime.outputs import publishing, write_csv
from aurepro.study.conditions.trials import earlier_results
from aurepro.study.elan import write_elan
from aurepro.study.inputs import OUTPUTS, Reading, protect_inputs
from aurepro.study.report.findings import terminal_lines
from aurepro.study.report.page import render_report
from aurepro.study.verdict.assessment import Assessment


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """The results of `complete`. A notebook shows the report, and `print` the verdict in brief.

    Attributes
    ----------
    labels, events, summary, verdict, code_next : DataFrame
        The contents of the files of those names.
    trials, effects : DataFrame or None
        The same, if trials were given.
    trial_notes : list of str
        What did not fit among the trials, and what to code for the effects that have no number.
    unmatched : DataFrame
        Every row of the codes that was not used, with its file and the reason.
    assessment : Assessment
        What was held out, and each AU's trust with its reason.
    model : Model
        What was learned. `save` writes it, and `AUCoder.load` opens it.
    reading : Reading
        Which files were read.
    """

    labels: pd.DataFrame
    events: pd.DataFrame
    summary: pd.DataFrame
    trials: pd.DataFrame | None
    effects: pd.DataFrame | None
    trial_notes: list[str]
    code_next: pd.DataFrame
    unmatched: pd.DataFrame
    assessment: Assessment
    model: Model
    reading: Reading

    @property
    def verdict(self) -> pd.DataFrame:
        return self.assessment.table.round(4)

    def save(self, folder: str | Path, elan: bool = False) -> list[str]:
        """Write the results, as `aurepro complete` does.

        Parameters
        ----------
        folder : path
            Earlier results in it are replaced only once all the new ones are whole.
        elan : bool, default=False
            Whether to write an ELAN file for each video. One that was edited is never replaced.

        Returns
        -------
        list of str
            A sentence that says where new ELAN files went instead of edited ones, if any did.
        """
        out = Path(folder).expanduser()
        tables = ["labels", "events", "summary", "verdict", "code_next", "unmatched"]
        if self.trials is not None:
            tables += ["trials", "effects"]
        stale = earlier_results(out)
        written = [*OUTPUTS, *stale, *(f"{name}.csv" for name in tables)]
        protect_inputs(self.reading.paths, out, written)
        with publishing(out, stale) as staging:
            for name in tables:
                write_csv(getattr(self, name), staging / f"{name}.csv")
            (staging / "report.html").write_bytes(render_report(self).encode())
            write_model(self.model, staging / "model.npz")
            return write_elan(self.labels, staging, out) if elan else []

    def __repr__(self) -> str:
        return "\n".join(terminal_lines(self))

    def _repr_html_(self) -> str:
        # In a frame of its own, so that the report's styles and the notebook's stay apart.
        page = html.escape(render_report(self))
        style = "width: 100%; height: 42rem; border: 1px solid #dde2e8"
        return f'<iframe sandbox title="aurepro report" style="{style}" srcdoc="{page}"></iframe>'
