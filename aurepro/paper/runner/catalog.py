"""The notebooks: which there are, which are asked for, and with what parameters."""

import ast
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from aurepro.paper.fingerprints import PAPERS, STUDIES, code_digest, digest, papers_of
from aurepro.paper.parameters import check_parameters
from aurepro.paper.scorecard import PRINTED
from aurepro.runtime.errors import InputError


@dataclass(frozen=True)
class Notebook:
    """The notebook of one item, such as `lrbn/table_2`, or of one study."""

    name: str
    path: Path

    @cached_property
    def _cells(self) -> list[dict[str, Any]]:
        try:
            return json.loads(self.path.read_bytes())["cells"]
        except (ValueError, KeyError) as error:
            raise InputError(f"{self.path} is not a notebook: {error}") from None

    @property
    def paper(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_study(self) -> bool:
        return self.paper == STUDIES

    @property
    def title(self) -> str:
        return "".join(self._cells[0]["source"]).partition("\n")[0].lstrip("# ")

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """What the `parameters` cell assigns, apart from `data` and `out`."""
        tagged = [cell for cell in self._cells if "parameters" in cell["metadata"].get("tags", ())]
        try:
            lines: list[Any] = ast.parse("".join(tagged[0]["source"])).body
            values = {line.targets[0].id: _literal(line.value) for line in lines}
        except (AttributeError, IndexError, SyntaxError, TypeError, ValueError):
            raise InputError(
                f"{self.path} needs a cell tagged `parameters`, whose lines are `name = literal`."
            ) from None
        return {name: value for name, value in values.items() if name not in ("data", "out")}

    @cached_property
    def fingerprint(self) -> str:
        """A digest of its cells and of its paper's code and numbers, whatever the libraries."""
        text = "\n".join("".join(cell["source"]) for cell in self._cells)
        printed = [(PRINTED / f"{each}.csv").read_text("utf-8") for each in papers_of(self.paper)]
        return digest([text, code_digest(self.paper), *printed])

    def parameters(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Its defaults, with those of the changes that it knows."""
        return {
            name: _like(default, changes[name], name) if name in changes else default
            for name, default in self.defaults.items()
        }


class Request(NamedTuple):
    """A notebook, and the parameters that it is wanted with."""

    notebook: Notebook
    parameters: dict[str, Any]


def _literal(source: str | ast.expr) -> Any:
    """A Python literal, with lists for tuples: papermill would pass a tuple as text."""
    return json.loads(json.dumps(ast.literal_eval(source)))


def _like(default: Any, value: Any, name: str) -> Any:
    """A new value for a parameter, refused unless it is of the default's kind."""
    if isinstance(default, list) and default:
        values = value if isinstance(value, list) and value else [value]
        return [_like(default[0], each, name) for each in values]
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if default is not None and type(value) is not type(default):
        raise InputError(f"{name}: found {value!r}, but it takes a value like {default!r}.")
    return value


def find_notebooks(root: Path) -> list[Notebook]:
    """Every notebook that is built: by paper, tables before figures, and then the studies."""
    patterns = [f"{paper}/{kind}_[1-9]" for paper in PAPERS for kind in ("table", "figure")]
    return [
        Notebook(f"{path.parent.name}/{path.stem}", path)
        for pattern in [*patterns, f"{STUDIES}/[!.]*"]
        for path in sorted(root.glob(f"{pattern}.ipynb"))
    ]


def select(notebooks: list[Notebook], only: Sequence[str]) -> list[Notebook]:
    """The notebooks that `--only` names, by item or by paper; all of them without it."""
    names = {each.name: {each.name, each.paper} for each in notebooks}
    for wanted in only:
        if not any(wanted in each for each in names.values()):
            raise InputError(f"--only {wanted}: unknown item. Choose from {', '.join(names)}.")
    return [each for each in notebooks if not only or names[each.name] & set(only)]


def parse_changes(settings: Sequence[str], notebooks: list[Notebook]) -> dict[str, Any]:
    """The values of `--set name=value`, checked against the notebooks that have each name."""
    return {
        name: _checked("--set", name, value, notebooks)
        for name, value in _assignments("--set", settings, notebooks)
    }


def parse_sweeps(sweeps: Sequence[str], notebooks: list[Notebook]) -> dict[str, list[Any]]:
    """The values of `--sweep name=a,b,c`, checked likewise."""
    parsed: dict[str, list[Any]] = {}
    for name, values in _assignments("--sweep", sweeps, notebooks):
        for value in values if isinstance(values, list) and values else [values]:
            parsed.setdefault(name, []).append(_checked("--sweep", name, value, notebooks))
    return parsed


def _assignments(
    option: str, texts: Sequence[str], notebooks: list[Notebook]
) -> Iterator[tuple[str, Any]]:
    """Each name and its value. papermill only warns of an unknown name, so refuse it."""
    known = sorted({name for each in notebooks for name in each.defaults})
    for assignment in texts:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"{option} {assignment}: write it as name=value.")
        if name not in known:
            raise InputError(f"{option} {name}: unknown parameter. Choose from {', '.join(known)}.")
        yield name, _value(text)


def _value(text: str) -> Any:
    try:
        return _literal(text)
    except (SyntaxError, TypeError, ValueError):  # words without quotes
        return [_value(part.strip()) for part in text.split(",")] if "," in text else text


def _checked(option: str, name: str, value: Any, notebooks: list[Notebook]) -> Any:
    try:
        for notebook in notebooks:
            if name in notebook.defaults:
                check_parameters({name: notebook.parameters({name: value})[name]})
    except InputError as error:
        raise InputError(f"{option} {error}") from None
    return value
