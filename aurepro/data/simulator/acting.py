"""Simulated people making faces in front of a simulated camera.

Every number here is a guess from anatomy. None was fitted to a database or to a printed score.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from aurepro.data.simulator.face import AUS, DEPTH, MOVES, REST, move_face
from aurepro.facs import PROTOTYPES
from aurepro.runtime.arrays import FloatArray

VARIANTS = {  # what an expression often adds to its prototype
    "anger": ("AU9", "AU10", "AU17", "AU24"),
    "contempt": ("AU10", "AU12", "AU17", "AU24"),
    "disgust": ("AU4", "AU6", "AU7", "AU15", "AU25"),
    "fear": ("AU7", "AU10", "AU26"),
    "happiness": ("AU7", "AU10", "AU14"),
    "sadness": ("AU6", "AU14", "AU23"),
    "surprise": ("AU12", "AU26"),
    "amusement": ("AU1", "AU2", "AU10"),
    "embarrassment": ("AU6", "AU7", "AU15", "AU17"),
    "pain": ("AU12", "AU20", "AU25", "AU26"),
}
PROTOTYPE_CHANCE, VARIANT_CHANCE, STRAY_CHANCE = 0.85, 0.4, 0.04
CHANCES = {
    expression: np.select(
        [np.isin(AUS, PROTOTYPES[expression]), np.isin(AUS, variants)],
        [PROTOTYPE_CHANCE, VARIANT_CHANCE],
        STRAY_CHANCE,
    )
    for expression, variants in VARIANTS.items()
}
# No face shows both of a pair: the first one wins.
EXCLUSIVE = [(43, 5), (27, 26), (27, 24), (27, 17), (26, 24), (24, 25)]
TRACKING_NOISE = 0.012  # in eye distances


class Actor(NamedTuple):
    rest: FloatArray
    moves: FloatArray
    expressiveness: float


class Take(NamedTuple):
    """What a person did: a row per frame of the intensities of `AUS`, and the face's points."""

    intensities: FloatArray
    points: FloatArray


def new_actor(rng: Generator) -> Actor:
    """A face with its own proportions, resting look, and way of showing each AU."""
    proportions = np.tile(rng.normal(1, 0.04, 2), (68, 1))
    for feature in (slice(0, 17), slice(17, 27), slice(27, 36), slice(48, 68)):
        proportions[feature] *= rng.normal(1, (0.04, 0.015))
    # Some people's brows sit low, or their mouths turn down, with no muscle at work.
    resting = rng.normal(0, 0.12, len(AUS)) * ~np.isin(AUS, ("AU25", "AU26", "AU27"))
    rest = REST * proportions + np.tensordot(resting, MOVES, axes=1) + rng.normal(0, 0.005, (68, 2))
    reach = rng.lognormal(0, 0.15, (len(AUS), 1, 1)) * rng.normal(1, 0.08, MOVES.shape)
    lopsided = 1 + rng.normal(0, 0.1) * np.sign(REST[:, :1])
    return Actor(rest, MOVES * reach * lopsided, rng.lognormal(0, 0.15))


def perform(
    rng: Generator,
    actor: Actor,
    episodes: np.ndarray,
    time: FloatArray,
    *,
    posed: bool,
    head_time: FloatArray,
) -> Take:
    """Show one expression after another. At time k + ½ episode k peaks, and at time k all rests.

    Posed expressions are strong, and keep the head still. Spontaneous ones do neither.
    The head sways by `head_time`, so it can move on while the face rests.
    """
    peaks = _peaks(rng, episodes, actor.expressiveness * (3.6 if posed else 2.9))
    episode, progress = np.divmod(time[:, None], 1)
    episode = episode[:, 0].astype(int)
    pauses = rng.uniform(0.05, 0.25, (2, len(episodes), 1))
    onset, offset = (pauses + rng.uniform(-0.05, 0.05, (2, *peaks.shape)))[:, episode]
    ramp = np.minimum((progress - onset) / (0.5 - onset), (1 - offset - progress) / (0.5 - offset))
    intensities = peaks[episode] * np.sin(np.maximum(ramp, 0) * np.pi / 2)
    # A dropped jaw parts the lips.
    lips, jaw = AUS.index("AU25"), [AUS.index("AU26"), AUS.index("AU27")]
    intensities[:, lips] = np.maximum(intensities[:, lips], intensities[:, jaw].max(axis=1))
    points = move_face(intensities, actor.rest, actor.moves)
    return Take(intensities, _turn_head(rng, points, head_time, 0.04 if posed else 0.13))


def _peaks(rng: Generator, episodes: np.ndarray, strength: float) -> FloatArray:
    chances = np.array([CHANCES[expression] for expression in episodes])
    shown = rng.random(chances.shape) < chances
    for winner, loser in EXCLUSIVE:
        shown[:, AUS.index(f"AU{loser}")] &= ~shown[:, AUS.index(f"AU{winner}")]
    strengths = strength * rng.lognormal(0, 0.25, (len(episodes), 1))
    return np.where(shown, np.clip(strengths * rng.lognormal(-0.1, 0.25, shown.shape), 1, 5), 0)


def _sway(rng: Generator, time: FloatArray, spread: float) -> FloatArray:
    """A slow wander around a lasting offset, as a column."""
    wave = np.sin(rng.uniform(0.5, 2.5) * time[:, None] + rng.uniform(0, 2 * np.pi))
    return spread * (rng.normal(0, 0.7) + wave)


def _turn_head(rng: Generator, points: FloatArray, time: FloatArray, spread: float) -> FloatArray:
    """Yaw and pitch, in radians: what no alignment of the picture can undo."""
    for axis, angle in enumerate([_sway(rng, time, spread), _sway(rng, time, 0.7 * spread)]):
        points[..., axis] = points[..., axis] * np.cos(angle) + DEPTH.T * np.sin(angle)
    return points


def place(rng: Generator, time: FloatArray, picture_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where the face is in each picture: as complex numbers, a point z lands on scale·z + shift."""
    eye_distance = picture_size / 6 * np.exp(_sway(rng, time, 0.07))
    centre = 0.5 + _sway(rng, time, 0.07) + 1j * (0.45 + _sway(rng, time, 0.05))
    return eye_distance * np.exp(1j * _sway(rng, time, 0.08)), picture_size * centre


def track(rng: Generator, points: FloatArray, scale: np.ndarray, shift: np.ndarray) -> FloatArray:
    """What a landmark tracker reports, in pixels: a row per frame of every x, then every y."""
    noisy = points + TRACKING_NOISE * rng.standard_normal(points.shape, dtype=np.float32)
    pixels = scale * noisy.view(complex)[..., 0] + shift
    return np.hstack([pixels.real, pixels.imag], dtype=np.float32).round(2)
