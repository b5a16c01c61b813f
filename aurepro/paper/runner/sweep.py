"""`--sweep`: a run for each value of some parameters, and how often each claim held in them."""

import csv
import re
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any
from urllib.parse import quote

import pandas as pd

from aurepro.paper.claims import CONTRADICTED, HELD, INCONCLUSIVE, Claim
from aurepro.paper.formats import as_csv, escape_markdown
from aurepro.paper.item import item_label
from aurepro.paper.runner import gallery
from aurepro.paper.runner.catalog import Notebook, Request
from aurepro.paper.runner.results import Results
from aurepro.paper.scorecard import COLUMNS
from aurepro.runtime.errors import InputError

MOST_RUNS = 200


def plan_sweep(
    chosen: list[Notebook], changes: dict[str, Any], sweeps: Mapping[str, list[Any]]
) -> dict[str, list[Request]]:
    """The notebooks of each run, by the name of its folder.

    A notebook runs only for the swept parameters that it has, so that no result counts twice.
    """
    if both := changes.keys() & sweeps.keys():
        raise InputError(f"{both.pop()} is given to both --set and --sweep. Keep one.")
    if (n_runs := prod(map(len, sweeps.values()))) > MOST_RUNS:
        raise InputError(f"--sweep asks for {n_runs:,} runs. The most is {MOST_RUNS}.")
    plan: dict[str, list[Request]] = {}
    for values in product(*sweeps.values()):
        swept = dict(zip(sweeps, values))
        for notebook in chosen:
            request = Request(notebook, notebook.parameters(changes | swept))
            if folder := re.sub(r"[^\w.,=+-]", "", _setting(request, sweeps)):
                requests = plan.setdefault(folder, [])
                if request not in requests:
                    requests.append(request)
    return plan


def _setting(request: Request, names: Mapping[str, Any]) -> str:
    """Such as `seed=1, n_hidden=4`."""
    values = request.parameters
    return ", ".join(f"{name}={values[name]}" for name in names if name in values)


def gather(
    runs: Sequence[tuple[Results, list[Request]]], sweeps: Mapping[str, Any], kind: str
) -> dict[str, str]:
    """The sweep's page, and its tables of claims and of scores, by file name."""
    claims, scores, failed = [], [], []
    for results, requests in runs:
        for request in requests:
            name, run = request.notebook.name, _setting(request, sweeps)
            if name in results.failed:
                failed.append(f"{item_label(name)} with `{run}`")
                continue
            swept = {each: str(request.parameters.get(each, "")) for each in sweeps}
            for claim in map(Claim._make, results.items[name]["claims"]):
                judged = {"outcome": claim.outcome, "evidence": claim.evidence, "run": run}
                claims.append(swept | {"item": name, "claim": claim.sentence} | judged)
            scores += [[*swept.values(), *row] for row in csv.reader(results.rows.get(name, []))]
    tests = pd.DataFrame(claims, columns=[*sweeps, "item", "claim", "outcome", "evidence", "run"])
    parts = [gallery.HEADING.format("sweep", kind)]
    if kind == "simulated":
        parts.append(gallery.SIMULATED)
    parts.append(_held(tests) if claims else "No claim was judged in these runs.")
    if failed:
        parts.append(f"**Failed, and not counted:** {'; '.join(failed)}.")
    galleries = (f"[{each.out.name}]({quote(each.out.name)}/README.md)" for each, _ in runs)
    parts += [
        "[claims.csv](claims.csv) has each run's outcomes with their evidence, and "
        "[sweep.csv](sweep.csv) its rows of the scorecard.",
        f"Each run has a gallery: {', '.join(galleries)}.",
        *gallery.glossary(gallery.OUTCOME_WORDS),
    ]
    # The scorecard has a column `database`, and some notebooks a parameter of that name.
    names = [f"swept_{name}" if name in COLUMNS else name for name in sweeps]
    return {
        "README.md": "\n\n".join(parts) + "\n",
        "claims.csv": as_csv(tests.drop(columns="run"), kind == "simulated"),
        "sweep.csv": as_csv(pd.DataFrame(scores, columns=[*names, *COLUMNS]), kind == "simulated"),
    }


def _held(tests: pd.DataFrame) -> str:
    """A row for each claim, which names the runs in which it did not hold."""
    rows = []
    for (name, claim), runs in tests.groupby(["item", "claim"], sort=False):
        held = f"held in {(runs['outcome'] == HELD).sum()} of {len(runs)}"
        others = (runs.loc[runs["outcome"] == each, "run"] for each in (INCONCLUSIVE, CONTRADICTED))
        rows.append(map(escape_markdown, [item_label(name), claim, held, *map("; ".join, others)]))
    return gallery.table(
        ["Item", "Claim", "Runs", f"{INCONCLUSIVE} at", f"{CONTRADICTED} at"], rows
    )
