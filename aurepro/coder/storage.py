"""The model file: NumPy arrays and a JSON header in one .npz archive, with no pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aurepro.coder.prior import Prior
from aurepro.coder.regression import Model
from aurepro.features.views import Recipe
from aurepro.runtime.errors import InputError

FORMAT = 1
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(KeyError, TypeError, ValueError, AttributeError, IndexError),
)


@dataclass(frozen=True)
class Fitted:
    """All that a coder has learned. The names of its fields, nested, are the file's names."""

    aus: list[str]
    unlearned: dict[str, str]
    seed: int
    recipe: Recipe
    model: Model
    prior: Prior


def _flatten(part: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for field in fields(part):
        name, value = prefix + field.name, getattr(part, field.name)
        flat |= _flatten(value, f"{name}.") if is_dataclass(value) else {name: value}
    return flat


def _build(kind: Any, flat: dict[str, Any], prefix: str = "") -> Any:
    def value(name: str, inner: Any) -> Any:
        return _build(inner, flat, f"{name}.") if is_dataclass(inner) else flat[name]

    return kind(*(value(prefix + field.name, field.type) for field in fields(kind)))


def write_model(fitted: Fitted, path: Path) -> None:
    """Write beside the path and then rename, so that a failure leaves an earlier model whole."""
    flat = _flatten(fitted)
    arrays: dict[str, Any] = {k: v for k, v in flat.items() if isinstance(v, np.ndarray)}
    header = {"format": FORMAT} | {k: v for k, v in flat.items() if k not in arrays}
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, header=json.dumps(header), **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_model(path: Path) -> Fitted:
    """Read a model file, or say why it cannot be used."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the model.npz that aurepro complete wrote.")
    try:
        # NpzFile opens archives only, where `np.load` would go on to advise allowing pickles.
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(str(archive["header"]))
            if header["format"] <= FORMAT:
                fitted = _build(Fitted, header | dict(archive))
                _check(fitted)
                return fitted
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged, or is no aurepro model ({cause}).") from None
    raise InputError(
        f"{path} is a model of format {header['format']}, and this release reads up to format "
        f"{FORMAT}. Upgrade aurepro to use it."
    )


def _check(fitted: Fitted) -> None:
    """The archive's checksums catch changed bytes; this catches parts that do not fit together."""
    recipe, model, prior = fitted.recipe, fitted.model, fitted.prior
    n_aus, n_views, n_centres = len(fitted.aus), len(recipe.views), len(model.centres)
    n_features, n_nodes = n_views * recipe.n_measures, len(prior.columns)
    shapes = {
        "recipe.face": (98, recipe.face.shape[1]) if recipe.landmarks else (0, 0),
        "model.scaler.mean": (n_views, recipe.n_measures),
        "model.scaler.factor": (n_views, recipe.n_measures),
        "model.scaler.stand_in": (n_views,),
        "model.centres": (n_centres, n_features),
        "model.gamma": (),
        "model.kernel_weights": (n_centres, n_aus),
        "model.linear_weights": (n_features, n_aus),
        "model.bias": (n_aus,),
        "model.cuts": (n_aus, 5),
        "prior.weights": (n_nodes, len(prior.hidden_bias)),
        "prior.visible_bias": (n_nodes,),
    }
    flat = _flatten(fitted)
    for name, shape in shapes.items():
        if np.shape(flat[name]) != shape:
            raise ValueError(f"{name} has shape {np.shape(flat[name])}, not {shape}")
        if np.isnan(flat[name]).any() and name != "model.bias":
            raise ValueError(f"{name} holds NaN")
    if np.isnan(model.bias).tolist() != [au in fitted.unlearned for au in fitted.aus]:
        raise ValueError("model.bias does not match the AUs that were learned")
    if not set(prior.columns).union(*model.pairs) <= set(range(n_aus)):
        raise ValueError("it refers to an AU that it does not have")
