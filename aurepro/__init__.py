"""A companion to two papers on facial action units, and a coder for partly coded video.

The public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

HOMES = {
    "AUCoder": "aurepro.coder.estimator",
    "InputError": "aurepro.runtime.errors",
    "IntensityBN": "aurepro.lrbn",
    "LRBN": "aurepro.lrbn",
    "MLML": "aurepro.mlml",
    "OccurrenceBN": "aurepro.lrbn",
    "Study": "aurepro.study.results",
    "compare": "aurepro.paper.comparison",
    "complete": "aurepro.study.completion",
    "find_events": "aurepro.data.events",
    "load_database": "aurepro.data.databases",
    "read_codes": "aurepro.data.codes",
    "read_measurements": "aurepro.data.detectors",
}
__all__ = list(HOMES)


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module 'aurepro' has no attribute {name!r}")
    return getattr(import_module(HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
