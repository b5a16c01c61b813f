"""The model face as a drawing, and landmarks as a wire frame."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.typing import ColorType

from aurepro.data.frames import JAW
from aurepro.data.simulator.drawing import sketch
from aurepro.data.simulator.face import face_points, intensity_row
from aurepro.facs import FACE_REGIONS
from aurepro.features.landmarks import to_49
from aurepro.plots.theme import BLUE
from aurepro.runtime.arrays import FloatArray

REGIONS = {  # left, right, bottom, top
    "face": (-1.35, 1.35, 2.38, -1.7),
    "upper": (-1.05, 1.05, 0.45, -1.0),
    "middle": (-1.05, 1.05, 1.0, -0.45),
    "lower": (-1.05, 1.05, 2.38, 0.55),
}
# Brows, nose, eyes and lips, through the 49 points.
CONTOURS = (
    *(np.r_[start:stop] for start, stop in ((0, 5), (5, 10), (10, 14), (14, 19))),
    *(np.r_[start:stop, start] for start, stop in ((19, 25), (25, 31), (31, 43))),
    np.r_[31, 43:46, 37, 46:49, 31],
)


def region_of(au: str) -> str:
    """The part of the face in which an AU shows.

    Parameters
    ----------
    au : str
        An AU, such as "AU12".

    Returns
    -------
    str
        "upper", "middle" or "lower".
    """
    return next(region for region, aus in FACE_REGIONS.items() if au in aus)


def draw_face(
    aus: Mapping[str, float] | None = None, ax: Axes | None = None, *, region: str = "face"
) -> Axes:
    """Draw the face that shows some AUs.

    Parameters
    ----------
    aus : mapping of str to float, optional
        Intensities from 0 to 5, such as {"AU12": 4}. By default, the face is at rest.
    ax : Axes, optional
        Where to draw. By default, in a new figure.
    region : {"face", "upper", "middle", "lower"}, default "face"
        The part of the face to show.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ax = ax or plt.subplots(figsize=(2.2, 3.2))[1]
    shapes = sketch(face_points(aus or {}), intensity_row(aus or {}))
    colors = [to_rgba(shape.color, shape.opacity) for shape in shapes]
    outlines = [shape.outline for shape in shapes]
    ax.add_collection(PolyCollection(outlines, facecolors=colors, linewidths=0), autolim=False)
    ax.axis(REGIONS[region])
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def draw_points(
    points: FloatArray, ax: Axes | None = None, *, color: ColorType = BLUE, alpha: float = 1.0
) -> Axes:
    """Draw one face's landmarks, joined along its features.

    Parameters
    ----------
    points : ndarray of shape (68, 2), (66, 2) or (49, 2)
        The x and y of each landmark, with y down.
    ax : Axes, optional
        Where to draw. By default, in a new figure.
    color : color, default blue
        The colour of the points and lines.
    alpha : float, default 1
        Their opacity.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ax = ax or plt.subplots(figsize=(3, 3))[1]
    lines = [to_49(points)[contour] for contour in CONTOURS]
    if len(points) > 49:
        lines.append(points[:JAW])
    ax.add_collection(LineCollection(lines, colors=color, linewidths=0.7, alpha=alpha))
    ax.scatter(points[:, 0], points[:, 1], s=5, color=color, alpha=alpha, linewidths=0)
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(True)
    return ax
