"""What every widget is made of: controls beside a picture that follows them."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from aurepro.plots.face import REGIONS
from aurepro.plots.theme import RED


def stamp(figure: Figure) -> None:
    """Mark a figure as made from simulated data."""
    figure.supxlabel("SIMULATED DATA", x=0.995, ha="right", size=7, weight="bold", color=RED)


def face_panel(ax: Axes, title: str) -> None:
    """Make a panel ready for a face to be drawn in it."""
    ax.axis(REGIONS["face"])
    ax.set(aspect="equal", title=title)
    ax.set_axis_off()


class Explorer(ipywidgets.HBox):
    """Controls, and a figure on which `draw` paints their values, given in order.

    Laying out axes and ticks is slow, so that is done once, and only what `draw` adds is repainted.
    """

    def __init__(self, controls: Sequence[Any], figure: Figure, draw: Callable[..., None]) -> None:
        stamp(figure)
        self.controls, self._draw = controls, draw
        self._canvas = FigureCanvasAgg(figure)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)
        self._fixed = set(self._artists())
        # The picture shrinks a little to stay beside the controls, and then moves below them.
        width = figure.bbox.width
        sizes = {"flex": f"1 1 {0.7 * width:.0f}px", "max_width": f"min(100%, {width:.0f}px)"}
        self.picture = ipywidgets.Image(format="png", layout={"min_width": "0", **sizes})
        for control in controls:
            control.observe(self._repaint, "value")
        panel = ipywidgets.VBox(controls, layout={"flex": "none"})
        layout = {"align_items": "center", "flex_flow": "row wrap"}
        super().__init__([panel, self.picture], layout=layout)
        self._repaint()

    def _artists(self) -> list[Artist]:
        return [artist for ax in self._canvas.figure.axes for artist in ax.get_children()]

    def _repaint(self, _change: Any = None) -> None:
        self._canvas.restore_region(self._background)
        self._draw(*(control.value for control in self.controls))
        for artist in self._artists():
            if artist not in self._fixed:
                self._canvas.figure.draw_artist(artist)
                artist.remove()
        png = io.BytesIO()
        Image.fromarray(np.asarray(self._canvas.buffer_rgba())).save(png, "png", compress_level=4)
        self.picture.value = png.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The live widget, and a still picture for readers without a kernel."""
        still = {"image/png": base64.b64encode(self.picture.value).decode(), "text/plain": "widget"}
        return super()._repr_mimebundle_(**options) | still
