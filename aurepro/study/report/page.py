"""report.html: one page with no scripts and no links out, whose size the input does not set."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from aurepro.data.frames import au_of, is_intensity
from aurepro.facs import AU_NAMES
from aurepro.runtime.words import count, shorten
from aurepro.study.report import account, comparisons, methods, tasks
from aurepro.study.report.findings import STAMP
from aurepro.study.report.patterns import patterns_of
from aurepro.study.report.timelines import timelines_of
from aurepro.study.verdict.trust import LEVELS

if TYPE_CHECKING:
    from aurepro.study.results import Study


def render_report(study: "Study") -> str:
    """The page, with every piece of the user's text escaped."""
    uses = tasks.tasks_of(study)
    return _template().render(
        study=study,
        stamp=STAMP if study.reading.simulated else "",
        uses=uses,
        cautions=account.cautions(study),
        paragraph=methods.methods_paragraph(study, uses),
        timelines=timelines_of(study),
        patterns=patterns_of(study),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("aurepro.study.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "account": account,
        "comparisons": comparisons,
        "methods": methods,
        "tasks": tasks,
        "levels": LEVELS,
    }
    environment.filters |= {
        "au_of": au_of,
        "count": count,
        "shorten": shorten,
        "au_name": lambda column: AU_NAMES.get(au_of(column), ""),
        "spoken": lambda column: tasks.spoken([column]),
        "with_interval": tasks.with_interval,
        "number": format,
        "percent": lambda share: f"{100 * np.clip(np.nan_to_num(share), 0, 1):.1f}%",
    }
    environment.tests["intensity"] = is_intensity
    return environment.get_template("page.html.jinja")
