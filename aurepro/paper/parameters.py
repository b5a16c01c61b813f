"""A notebook's parameters, checked by their own names before any work starts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from aurepro.data.databases import DATABASES
from aurepro.data.databases.tables import table_name
from aurepro.runtime.arrays import check_number
from aurepro.runtime.errors import InputError

Rule = Callable[[str, Any], None]

OTHER_TABLES = ("pain-scores",)
MOST_FOLDERS_SEARCHED = 2000


def _number(lowest: float, highest: float = float("inf"), whole: bool = False) -> Rule:
    return partial(check_number, lowest=lowest, highest=highest, whole=whole)


def _n_hidden(name: str, value: Any) -> None:
    from aurepro.lrbn.network import MAX_HIDDEN  # which loads Numba

    check_number(name, value, 1, MAX_HIDDEN, whole=True)


def _share(name: str, value: Any) -> None:
    check_number(name, value, 0, 1)
    if value == 0:
        raise InputError(f"{name} is 0, which leaves no label to learn from. It must be above 0.")


def _flag(name: str, value: Any) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name} is {value!r}. It must be True or False.")


def _list_of(rule: Rule) -> Rule:
    def check(name: str, values: Any) -> None:
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"{name} is {values!r}. It must be a list, such as [0.2] or [0.2, 1].")
        for position, value in enumerate(values):
            rule(f"{name}[{position}]", value)
        if len(set(values)) < len(values):
            raise InputError(f"{name} is {values!r}. Give each value once.")

    return check


RULES: dict[str, Rule] = {
    "seed": _number(0, 2**32 - 1, whole=True),
    "n_hidden": _n_hidden,
    **dict.fromkeys(["n_blocks", "n_folds"], _number(2, whole=True)),
    "early": _number(1, whole=True),
    "intensity": _number(1, 5),
    **dict.fromkeys(["balanced", "papers_folds"], _flag),
    "costs": _list_of(_number(0.001)),
    "share": _share,
    "shares": _list_of(_share),
    **dict.fromkeys(["beta", "ckplus_beta", "semaine_beta", "gamma"], _number(0)),
    **dict.fromkeys(["betas", "gammas"], _list_of(_number(0))),
    **dict.fromkeys(["most_frames", "most_baseline_frames"], _number(100, whole=True)),
}


def check_parameters(parameters: dict[str, Any]) -> None:
    """Refuse a value that breaks the rule for its name. Any other `n_something` is a count."""
    for name, value in parameters.items():
        if name in RULES:
            RULES[name](name, value)
        elif name.startswith("n_"):
            check_number(name, value, 1, whole=True)


def project_folder() -> Path:
    """The folder that holds `notebooks/`, for a notebook inside it; else the working folder."""
    here = Path.cwd()
    return next((each.parent for each in (here, *here.parents) if each.name == "notebooks"), here)


def as_path(name: str, value: Any, otherwise: str) -> Path:
    """A parameter that names a folder, in which `~` is the home folder."""
    if not isinstance(value, str | Path) or not str(value).strip():
        raise InputError(f"{name} is {value!r}. It must be a folder's path, or {otherwise}.")
    try:
        return Path(value).expanduser()
    except RuntimeError:
        raise InputError(f"{name} is {str(value)!r}, but there is no such home folder.") from None


def data_folder(data: Any) -> Path | None:
    """The folder of databases, from the working folder or the project's; None for `simulated`."""
    if isinstance(data, str) and data == "simulated":
        return None
    path = as_path("data", data, '"simulated"')
    places = dict.fromkeys((base / path).resolve() for base in (Path.cwd(), project_folder()))
    folders = [place for place in places if place.is_dir()]
    for folder in folders:
        if _holds_data(folder):
            return folder
    if folders:
        problem = (
            f"which holds no database. It needs at least one of {', '.join(DATABASES)}, each as a "
            "folder in its publisher's layout or as a frame table such as bp4d.csv"
        )
        nearby = _around(folders[0])
    else:
        problem = f"but there is no such folder as {' or '.join(map(str, places))}"
        nearby = (place.parent for place in places if place.is_file())
    meant = next(filter(_holds_data, nearby), None)
    advice = f" Did you mean {meant}?" if meant else ""
    raise InputError(f"data is {str(data)!r}, {problem}.{advice}")


def _holds_data(folder: Path) -> bool:
    with suppress(OSError):
        for path in folder.iterdir():
            name = path.name.lower() if path.is_dir() else table_name(path)
            if name and name.replace("ck+", "ckplus") in (*DATABASES, *OTHER_TABLES):
                return True
    return False


def _around(folder: Path) -> Iterator[Path]:
    """The folders a little below and above one."""
    below = chain(folder.glob("[!.]*/"), folder.glob("[!.]*/[!.]*/"))
    return chain(islice(below, MOST_FOLDERS_SEARCHED), folder.parents[:3])
