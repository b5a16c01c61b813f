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
from aurepro.coder.time.bridge import Bridge
from aurepro.coder.time.chain import Chain
from aurepro.coder.time.evidence import SPANS
from aurepro.coder.time.timing import Timing
from aurepro.data.columns import EXTRA
from aurepro.data.detectors.mediapipe import MediaPipe
from aurepro.data.frames import intensity_columns, occurrence_columns
from aurepro.features.views import Recipe
from aurepro.runtime.arrays import check_number
from aurepro.runtime.errors import InputError
from aurepro.runtime.outputs import replacing

FORMAT = 2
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
    # Since format 2. A model of still pictures has no entries for time.
    "recipe.average": ("recipe.average", ("quantiles", "measures")),
    "recipe.enough": ("recipe.enough", IN_HEADER),
    "model.direct_weights": ("regression.direct_weights", ("two", "measures", "aus")),
    "sensitivity": ("sensitivity", ("aus",)),
    "false_alarm": ("false_alarm", ("aus",)),
    "time.frame_rate": ("timing.frame_rate", IN_HEADER),
    "time.scales": ("timing.scales", ("spans", "learned")),
    "time.trust": ("timing.chain.trust", ("one",)),
    "time.leans": ("timing.chain.leans", ("chains",)),
    "time.log_rates": ("timing.chain.log_rates", ("chains",)),
    "time.rise_weights": ("timing.chain.rise_weights", ("spans",)),
    "time.stir_weights": ("timing.chain.stir_weights", ("spans",)),
    "time.slip": ("timing.slip", IN_HEADER),
    "time.near_cuts": ("timing.near_cuts", ("chains",)),
    "time.trust_alone": ("timing.trust_alone", IN_HEADER),
    "time.follow": ("timing.bridge.follow", IN_HEADER),
    "time.memory": ("timing.bridge.memory", IN_HEADER),
    "time.means": ("timing.means", ("bridges",)),
    "time.stretch": ("timing.stretch", IN_HEADER),
}
PARTS = {
    "regression.scaler": Scaler,
    "regression": Regression,
    "recipe": Recipe,
    "prior": Prior,
    "timing.chain": Chain,
    "timing.bridge": Bridge,
    "timing": Timing,
}
MAX_BYTES = 2**28  # unpacked; the widest table's model takes a fifth of that
MAX_HIDDEN = 14
NOSE_SPAN = 9  # the place of the nose's length among format 1's measures
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError),
    *(KeyError, TypeError, ValueError, AttributeError, IndexError, MemoryError),
)


def write_model(model: Model, path: Path) -> None:
    """Write a model file. A failure leaves an earlier one whole."""
    header: dict[str, Any] = {"format": FORMAT, "time": model.timing is not None}
    arrays: dict[str, Any] = {}
    for name, (place, axes) in _schema(header["time"]).items():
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
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
            header = json.loads(str(archive["header"]))
            if header["format"] <= FORMAT:
                return _checked(_assemble(_upgraded(header | dict(archive))))
    except DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged, or is no aurepro model ({cause}).") from None
    raise InputError(
        f"{path} is a model of format {header['format']}, and this release reads up to format "
        f"{FORMAT}. Upgrade aurepro to use it."
    )


def _schema(with_time: bool) -> dict[str, tuple[str, tuple[str, ...] | None]]:
    return {name: SCHEMA[name] for name in SCHEMA if with_time or not name.startswith("time.")}


def _upgraded(entries: dict[str, Any]) -> dict[str, Any]:
    """An earlier format's entries as today's, so that they give the labels they always gave."""
    if entries["format"] > 1:
        return entries
    # Format 1 took each frame alone, each person's range as it was, and each face as it lay.
    face, level = entries["recipe.face"], entries["model.scaler.mean"][0]
    if face.size and level[NOSE_SPAN] < 0:  # its faces were upside down, and today's never are
        face[1::2] *= -1
    others, mediapipe = tuple(entries["recipe.others"]), MediaPipe()
    if mediapipe.wrote(others):  # its blendshapes were plain features, under the file's own names
        entries["recipe.others"] = [
            EXTRA + name.removeprefix(EXTRA) for name in mediapipe.names(others)
        ]
    n_aus, n_quantiles = len(entries["aus"]), 1 + len(entries["recipe.quantiles"])
    return entries | {
        "time": False,
        "sensitivity": np.ones(n_aus),
        "false_alarm": np.zeros(n_aus),
        "recipe.average": np.zeros((n_quantiles, len(level))),
        "recipe.enough": 0,
        "model.direct_weights": np.zeros((2, len(level), n_aus), np.float32),
    }


def _assemble(entries: dict[str, Any]) -> Model:
    values: dict[str, Any] = {"timing": None}
    values |= {place: entries[name] for name, (place, _) in _schema(entries["time"]).items()}
    for part, kind in PARTS.items():
        if inside := [place for place in values if place.startswith(f"{part}.")]:
            values[part] = kind(**{place[len(part) + 1 :]: values.pop(place) for place in inside})
    return Model(**values)


def _checked(model: Model) -> Model:
    """The archive's checksums catch changed bytes; this catches parts that do not fit together."""
    recipe, regression, prior = model.recipe, model.regression, model.prior
    learned = [au for au in model.aus if au not in model.unlearned]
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
        "quantiles": 1 + len(recipe.quantiles),
        "one": 1,
        "two": 2,
        "spans": len(SPANS),
        "learned": len(learned),
        "chains": len(occurrence_columns(learned)),
        "bridges": len(intensity_columns(learned)),
    }
    if sizes["hidden"] > MAX_HIDDEN:
        raise ValueError(f"it has {sizes['hidden']} hidden nodes, and the limit is {MAX_HIDDEN}")
    for name, (place, axes) in _schema(model.timing is not None).items():
        if axes is IN_HEADER and name.startswith("time."):
            check_number(name, attrgetter(place)(model), 0)
        elif axes is not None:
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
