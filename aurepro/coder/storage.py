"""The model file: NumPy arrays and a JSON header in one .npz archive, with no pickle.

`SCHEMA` is the format. The package's own names may change, and the file's may not.
"""

import json
import zipfile
import zlib
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from aurepro.coder.model import Model
from aurepro.coder.prior import Prior
from aurepro.coder.regression import Regression, Scaler
from aurepro.features.views import Recipe
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import replacing

FORMAT = 1
IN_HEADER = None
SCHEMA: dict[str, tuple[str, tuple[str, ...] | None]] = {
    # The name in the file: its place in a `Model`, and for an array, its axes.
    "aus": ("aus", IN_HEADER),
    "unlearned": ("unlearned", IN_HEADER),
    "seed": ("seed", IN_HEADER),
    "recipe.landmarks": ("recipe.landmarks", IN_HEADER),
    "recipe.others": ("recipe.others", IN_HEADER),
    "recipe.face": ("recipe.face", ("coordinates", "face measures")),
    "recipe.rooted": ("recipe.rooted", IN_HEADER),
    "recipe.rest": ("recipe.rest", IN_HEADER),
    "recipe.quantiles": ("recipe.quantiles", IN_HEADER),
    "recipe.reaches": ("recipe.reaches", IN_HEADER),
    "model.scaler.mean": ("regression.scaler.mean", ("views", "measures")),
    "model.scaler.factor": ("regression.scaler.factor", ("views", "measures")),
    "model.scaler.stand_in": ("regression.scaler.stand_in", ("views",)),
    "model.centres": ("regression.centres", ("centres", "features")),
    "model.gamma": ("regression.gamma", IN_HEADER),
    "model.kernel_weights": ("regression.kernel_weights", ("centres", "aus")),
    "model.linear_weights": ("regression.linear_weights", ("features", "aus")),
    "model.bias": ("regression.bias", ("aus",)),
    "model.cuts": ("regression.cuts", ("aus", "cuts")),
    "model.pairs": ("regression.pairs", IN_HEADER),
    "prior.columns": ("prior.columns", IN_HEADER),
    "prior.weights": ("prior.weights", ("visible", "hidden")),
    "prior.visible_bias": ("prior.visible_bias", ("visible",)),
    "prior.hidden_bias": ("prior.hidden_bias", ("hidden",)),
    "prior.temper": ("prior.temper", IN_HEADER),
    "prior.strength": ("prior.strength", IN_HEADER),
}
PARTS = {"regression.scaler": Scaler, "regression": Regression, "recipe": Recipe, "prior": Prior}
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(KeyError, TypeError, ValueError, AttributeError, IndexError),
)


def write_model(model: Model, path: Path) -> None:
    """Write a model file. A failure leaves an earlier one whole."""
    header: dict[str, Any] = {"format": FORMAT}
    arrays: dict[str, Any] = {}
    for name, (place, axes) in SCHEMA.items():
        entries = header if axes is IN_HEADER else arrays
        entries[name] = attrgetter(place)(model)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, header=json.dumps(header), **arrays)


def read_model(path: Path) -> Model:
    """Read a model file, or say why it cannot be used."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the model.npz that aurepro complete wrote.")
    try:
        # NpzFile opens archives only, where `np.load` would go on to advise allowing pickles.
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(str(archive["header"]))
            if header["format"] <= FORMAT:
                return _checked(_assemble(header | dict(archive)))
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged, or is no aurepro model ({cause}).") from None
    raise InputError(
        f"{path} is a model of format {header['format']}, and this release reads up to format "
        f"{FORMAT}. Upgrade aurepro to use it."
    )


def _assemble(entries: dict[str, Any]) -> Model:
    values = {place: entries[name] for name, (place, _) in SCHEMA.items()}
    for part, kind in PARTS.items():
        inside = [place for place in values if place.startswith(f"{part}.")]
        values[part] = kind(**{place[len(part) + 1 :]: values.pop(place) for place in inside})
    return Model(**values)


def _checked(model: Model) -> Model:
    """The archive's checksums catch changed bytes; this catches parts that do not fit together."""
    recipe, regression, prior = model.recipe, model.regression, model.prior
    sizes = {
        "aus": len(model.aus),
        "coordinates": 98 if recipe.landmarks else 0,
        "face measures": recipe.face.shape[1],
        "views": len(recipe.views),
        "measures": recipe.n_measures,
        "features": recipe.n_features,
        "centres": len(regression.centres),
        "cuts": 5,
        "visible": len(prior.columns),
        "hidden": len(prior.hidden_bias),
    }
    for name, (place, axes) in SCHEMA.items():
        if axes is not None:
            array, shape = attrgetter(place)(model), tuple(sizes[axis] for axis in axes)
            if array.shape != shape:
                raise ValueError(f"{name} has shape {array.shape}, not {shape}")
            if np.isnan(array).any() and name != "model.bias":
                raise ValueError(f"{name} holds NaN")
    if not regression.gamma > 0:
        raise ValueError("model.gamma is not above 0")
    if np.isnan(regression.bias).tolist() != [au in model.unlearned for au in model.aus]:
        raise ValueError("model.bias does not match the AUs that were learned")
    if not set(prior.columns).union(*regression.pairs) <= set(range(len(model.aus))):
        raise ValueError("it refers to an AU that it does not have")
    return model
