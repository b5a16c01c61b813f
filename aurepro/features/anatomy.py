"""What to measure on a face, and which way each AU should move those measures.

Every measure is the mean of the face's two halves, which also cancels most of a head turn.
"""

import numpy as np

from aurepro import facs
from aurepro.runtime.arrays import FloatArray

N_POINTS, NOSE_TIP = 49, 13
X, Y = 0, 1
# fmt: off
MIRROR = np.r_[9:-1:-1, 10:14, 18:13:-1, 28:24:-1, 30, 29, 22:18:-1, 24, 23, 37:30:-1, 42:37:-1,
               45:42:-1, 48:45:-1]

# From one of the 49 points to another, on the picture's left: rightward (X) or downward (Y).
SPANS = {
    "inner brow": (Y, 4, 22), "middle brow": (Y, 2, 19), "outer brow": (Y, 0, 19),
    "brow slant": (Y, 4, 0), "brow gap": (X, 4, 5), "brow to lid": (Y, 3, 21),
    "outer eye": (Y, 20, 24), "inner eye": (Y, 21, 23), "lower lid": (Y, 23, 22),
    "nose": (Y, 22, 14), "nose width": (X, 14, 18), "philtrum": (Y, 16, 34),
    "upper lip drop": (Y, 22, 33), "lower lip drop": (Y, 16, 40), "corner drop": (Y, 14, 31),
    "mouth width": (X, 31, 37), "smile": (Y, 31, 44), "lower curve": (Y, 31, 40),
    "opening": (Y, 44, 47), "side opening": (Y, 43, 48), "mouth height": (Y, 34, 40),
    "upper lip": (Y, 34, 44), "lower lip": (Y, 47, 40),
}

# The spans that an AU lengthens and those that it shortens, after FACS's appearance changes.
LIPS, EYES = ("upper lip", "lower lip"), ("outer eye", "inner eye")
SIGNS = {
    "AU1": (("inner brow",), ()),
    "AU2": (("outer brow", "middle brow"), ()),
    "AU4": ((), ("inner brow", "brow gap")),
    "AU5": (EYES, ()),
    "AU6": ((), ("outer eye", "corner drop")),
    "AU7": (("lower lid",), EYES),
    "AU9": ((), ("nose", "upper lip drop", "inner brow")),
    "AU10": (("nose width",), ("philtrum", "upper lip drop")),
    "AU12": (("mouth width",), ("corner drop",)),
    "AU14": (("mouth width",), ("mouth height", "opening")),
    "AU15": (("corner drop",), ("smile",)),
    "AU16": (("lower lip drop",), ()),
    "AU17": ((), ("lower lip drop", "smile")),
    "AU18": ((), ("mouth width",)),
    "AU20": (("mouth width", "corner drop"), ()),
    "AU22": (LIPS, ("mouth width",)),
    "AU23": ((), (*LIPS, "mouth width")),
    "AU24": ((), (*LIPS, "opening")),
    "AU25": (("opening",), ()),
    "AU26": (("opening", "lower lip drop"), ()),
    "AU27": (("opening", "lower lip drop"), ()),
    "AU28": ((), LIPS),
    "AU43": ((), EYES),
    "AU45": ((), EYES),
}
# fmt: on
FACE_HEIGHT = list(SPANS).index("upper lip drop")  # the longest span that AUs change little


def face_measures() -> FloatArray:
    """A column per measure, to multiply x₀, y₀, x₁, … by.

    First the spans, then the heights of the brows and the nose's tip, then the lips' shape.
    """
    unit = np.eye(2 * N_POINTS).reshape(N_POINTS, 2, -1)
    both = (unit + unit[MIRROR] * np.array([[-1], [1]])) / 2
    spans = [both[end, axis] - both[start, axis] for axis, start, end in SPANS.values()]
    heights = both[[0, 1, 2, 3, 4, NOSE_TIP], Y]
    lips = np.array(facs.LIPS)
    shape = both[lips] - both[lips].mean(axis=0)
    return np.vstack(
        [spans, heights, shape[lips < MIRROR[lips], X], shape[lips <= MIRROR[lips], Y]]
    ).T


def span_signs(au: str) -> FloatArray:
    """1 for each of `face_measures` that the AU raises, −1 for each that it lowers, else 0."""
    longer, shorter = SIGNS.get(au, ((), ()))
    signs = np.zeros(face_measures().shape[1])
    signs[: len(SPANS)] = [(span in longer) - (span in shorter) for span in SPANS]
    return signs
