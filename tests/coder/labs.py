"""Small labs' worth of frames and codes, row for row."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from aurepro import AUCoder, complete
from aurepro.coder.examples import gather_examples
from aurepro.data.frames import KEY, landmark_columns
from aurepro.data.simulator import simulate_video
from aurepro.features.table import FeatureTable
from aurepro.features.views import choose_recipe
from aurepro.study.coding import code_table

AUS = ["AU1", "AU4", "AU6", "AU12", "AU25", "AU12_intensity"]


@cache
def _video(n_subjects, n_sequences, n_frames, seed):
    return simulate_video(n_subjects, n_sequences, n_frames, seed)


def video(n_subjects=6, n_sequences=4, n_frames=60, seed=0, detector=False):
    """Simulated faces, and their true codes."""
    table = _video(n_subjects, n_sequences, n_frames, seed)
    columns = ["AU4_score", "AU6_score", "AU12_score"] if detector else landmark_columns(table)
    return table[KEY + columns].copy(), table[AUS].astype(float)


def keys(n_subjects, n_sequences, n_frames):
    index = pd.MultiIndex.from_product(
        [[f"P{k}" for k in range(n_subjects)], range(n_sequences), range(n_frames)], names=KEY
    )
    table = index.to_frame(index=False)
    return table.assign(sequence=table["subject"] + "_" + table["sequence"].astype(str))


def with_features(table, values):
    return table.join(pd.DataFrame(values).add_prefix("e"))


def embedding(n_subjects=8, n_frames=40, n_columns=10, n_aus=3, noise=1.0, seed=0):
    """Unrelated stills, numbered like video, whose features are a noisy mix of their AUs."""
    rng, table = np.random.default_rng(seed), keys(n_subjects, 1, n_frames)
    codes = (rng.random((len(table), n_aus)) < 0.3).astype(float)
    values = codes @ rng.normal(size=(n_aus, n_columns))
    values += noise * rng.normal(size=values.shape)
    names = [f"AU{k + 1}" for k in range(n_aus)]
    return with_features(table, values), pd.DataFrame(codes, columns=names)


def memorable(unit, n_subjects, n_sequences, n_frames, seed=0, n_aus=6):
    """Codes drawn at random per subject, sequence or run, and features that only tell which."""
    rng, table = np.random.default_rng(seed), keys(n_subjects, n_sequences, n_frames)
    table["run"] = table["sequence"] + "/" + ((table["frame"] + 37) // 100).astype(str)
    which = pd.factorize(table[unit])[0]
    values = rng.normal(size=(which.max() + 1, 20))[which]
    values += 0.2 * rng.normal(size=values.shape)
    codes = rng.integers(2, size=(which.max() + 1, n_aus))[which].astype(float)
    names = [f"AU{k + 1}" for k in range(n_aus)]
    return with_features(table[KEY], values), pd.DataFrame(codes, columns=names)


def keep(codes, share, seed=0, whole_frames=False):
    shape = (len(codes), 1) if whole_frames else codes.shape
    kept = np.random.default_rng([seed, 1]).random(shape) < share
    return codes.where(np.broadcast_to(kept, codes.shape))


def sheet(frames, codes):
    return pd.concat([frames[KEY], codes], axis=1)


def fit(frames, codes, seed=0):
    return AUCoder(seed).fit(frames, sheet(frames, codes))


def label(coder, frames, codes=None):
    """The columns of labels.csv, given codes that are row for row with the frames."""
    return coder.model_.label(coder.model_.features_of(frames), codes)


def examples(frames, codes):
    return gather_examples(FeatureTable(frames, choose_recipe(frames)), codes, 0)


def coding(frames, codes, seed=0):
    table = FeatureTable(frames, choose_recipe(frames))
    return code_table(table, codes, gather_examples(table, codes, seed), seed)


def study(frames, codes, **options):
    return complete(frames, sheet(frames, codes), **options)


def lasting(n_subjects=6, n_frames=600, seed=0):
    """Video in which an AU lasts about two seconds, and a detector whose errors last as long."""
    rng, table = np.random.default_rng(seed), keys(n_subjects, 2, n_frames)

    def wandering(width):
        values = gaussian_filter1d(rng.normal(size=(len(table), 4)), width, axis=0)
        return values / values.std(axis=0)

    effort = wandering(18)
    codes = pd.DataFrame((effort[:, :3] > 0.4).astype(float), columns=["AU1", "AU2", "AU4"])
    codes["AU12_intensity"] = (1 + 1.3 * effort[:, 3]).round().clip(0, 5)
    seen = effort + 0.6 * wandering(60) + 0.35 * rng.normal(size=effort.shape)
    names = [f"AU{au}_score" for au in (1, 2, 4, 12)]
    return table.join(pd.DataFrame((1 + seen).clip(0, 5), columns=names)), codes
