"""The widgets on the model face and on the two papers' methods."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import ipywidgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.special import expit

from aurepro.data.simulator.face import AUS, face_points
from aurepro.evaluation.folds import hide_labels
from aurepro.evaluation.metrics import metric
from aurepro.facs import au_label
from aurepro.lrbn import Network, OccurrenceBN
from aurepro.mlml import MLML, class_graph
from aurepro.plots.face import draw_face, draw_points
from aurepro.plots.theme import BLUE, DIVERGING, GREY, INK, ORANGE, RED
from aurepro.runtime.arrays import FloatArray, Labels
from aurepro.widgets.explorer import Explorer, face_panel

DRAWN_INTENSITY = 4


def face_sliders(start: Mapping[str, int]) -> Explorer:
    """A slider for each AU's intensity, the face, and how far its landmarks have moved.

    Parameters
    ----------
    start : mapping of str to int
        The intensities to begin with, such as {"AU12": 4}.

    Returns
    -------
    Explorer
        The widget, which a notebook displays.
    """
    figure = Figure(figsize=(5.2, 4.4), layout="constrained")
    face_ax, points_ax = figure.subplots(1, 2)
    face_panel(face_ax, "The face")
    face_panel(draw_points(face_points({}), points_ax, color=GREY), "Its landmarks (grey: at rest)")

    def draw(*intensities: int) -> None:
        aus = dict(zip(AUS, intensities))
        draw_face(aus, face_ax)
        draw_points(face_points(aus), points_ax)

    looks = {"layout": {"height": "20px", "width": "360px"}, "style": {"description_width": "48%"}}
    sliders = [
        ipywidgets.IntSlider(start.get(au, 0), max=5, description=au_label(au), **looks)
        for au in AUS
    ]
    return Explorer(sliders, figure, draw)


def hidden_switches(network: Network, aus: Sequence[str], on: Iterable[int] = (0,)) -> Explorer:
    """A switch for each hidden node, P(AU | hidden nodes) of Eq. 3, and the face that they make.

    Parameters
    ----------
    network : Network
        A fitted `LRBN`'s `network_`.
    aus : sequence of str
        The AUs' names, in the order of the visible nodes.
    on : iterable of int, default (0,)
        The hidden nodes that begin switched on.

    Returns
    -------
    Explorer
        The widget, which a notebook displays.
    """
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    bars_ax, face_ax = figure.subplots(1, 2, width_ratios=(1.3, 1))
    _probability_panel(bars_ax, aus, "P(present | hidden nodes)")
    face_panel(face_ax, "The average face")

    def draw(*hidden: bool) -> None:
        present = expit(network.weights @ hidden + network.visible_bias)
        _draw_bars(bars_ax, present, BLUE)
        draw_face(dict(zip(aus, DRAWN_INTENSITY * present)), face_ax)

    nodes = range(len(network.hidden_bias))
    switches = [_switch(f"hidden node {node + 1}", node in on) for node in nodes]
    return Explorer(switches, figure, draw)


def measurement_switches(model: OccurrenceBN, aus: Sequence[str], on: Iterable[str]) -> Explorer:
    """A switch for each of a classifier's answers, and what the model makes of them.

    Parameters
    ----------
    model : OccurrenceBN
        A model that was fitted without expressions.
    aus : sequence of str
        The AUs' names, in the order of the visible nodes.
    on : iterable of str
        The AUs that begin as measured present.

    Returns
    -------
    Explorer
        The widget, which a notebook displays.
    """
    figure = Figure(figsize=(7.6, 3.4), layout="constrained")
    bars_ax, measured_ax, corrected_ax = figure.subplots(1, 3, width_ratios=(1.2, 1, 1))
    _probability_panel(bars_ax, aus, "P(present | measurements)\norange: overturned by the MAP")
    face_panel(measured_ax, "Measured")
    face_panel(corrected_ax, "Most probable (MAP)")

    def draw(*switched: bool) -> None:
        measured = np.array([switched], dtype=int)
        corrected = model.predict(measured)[0]
        colors = [ORANGE if changed else BLUE for changed in corrected != measured[0]]
        _draw_bars(bars_ax, model.predict_proba(measured)[0], colors)
        for labels, ax in ((measured[0], measured_ax), (corrected, corrected_ax)):
            draw_face(dict(zip(aus, DRAWN_INTENSITY * labels)), ax)

    return Explorer([_switch(au_label(au), au in on) for au in aus], figure, draw)


def mlml_knobs(
    points: FloatArray, labels: Labels, aus: Sequence[str], axis_names: Sequence[str]
) -> Explorer:
    """β, γ, the share of labels and the solver, and each AU's scores on frames in a plane.

    Parameters
    ----------
    points : ndarray of shape (n_frames, 2)
        Two features of each frame.
    labels : ndarray of shape (n_frames, n_aus)
        The true labels, of which the widget hides a share.
    aus, axis_names : sequence of str
        The names of the labels' columns, and of the two features.

    Returns
    -------
    Explorer
        The widget, which a notebook displays.
    """
    figure = Figure(figsize=(7.6, 3.4), layout="constrained")
    axes = figure.subplots(1, len(aus), sharex=True, sharey=True, squeeze=False)[0]
    scale = ScalarMappable(Normalize(-1, 1), DIVERGING)
    figure.colorbar(scale, ax=axes, label="score z (ringed: label given)")
    for ax, au in zip(axes, aus):
        ax.update_datalim(points)
        ax.margins(0.12)
        ax.set(title=au_label(au), xlabel=axis_names[0])
    axes[0].set_ylabel(axis_names[1])

    def draw(beta: float, gamma: float, share: float, solver: str) -> None:
        given = hide_labels(labels, share)
        model = MLML(beta, gamma, features="shared", solver=solver).fit(points, given)
        hidden = np.isnan(given)
        f1 = metric("f1", np.where(hidden, labels, np.nan), model.transduction_)
        for au, ax in enumerate(axes):
            for frames, size, ring in ((hidden[:, au], 14, GREY), (~hidden[:, au], 40, INK)):
                colors = scale.to_rgba(model.scores_[frames, au])
                ax.scatter(*points[frames].T, size, colors, edgecolors=[ring], linewidths=size / 40)
            ax.text(0.03, 0.95, f"F1 on the uncoded: {f1[au]:.2f}", transform=ax.transAxes)
        if not class_graph(given).any():
            note = "γ does nothing here: no frame has\ntwo AUs coded as present"
            axes[0].text(0.03, 0.92, note, color=RED, va="top", transform=axes[0].transAxes)

    knobs = [
        ipywidgets.FloatLogSlider(1, min=-2, max=2, step=0.25, description="β (frames)"),
        ipywidgets.FloatLogSlider(0.01, min=-3, max=1, step=0.25, description="γ (AUs)"),
        ipywidgets.FloatSlider(0.4, min=0.02, max=0.9, step=0.02, description="share coded"),
        ipywidgets.RadioButtons(options=("cg", "cut"), description="solver"),
    ]
    return Explorer(knobs, figure, draw)


def _switch(name: str, on: bool) -> ipywidgets.Checkbox:
    return ipywidgets.Checkbox(on, description=name, indent=False, layout={"width": "200px"})


def _probability_panel(ax: Axes, aus: Sequence[str], title: str) -> None:
    ax.set_yticks(range(len(aus)), [au_label(au) for au in aus])
    ax.set(xlim=(0, 1), ylim=(len(aus) - 0.4, -0.6), xticks=(0, 0.5, 1), title=title)


def _draw_bars(ax: Axes, probabilities: FloatArray, colors: Any) -> None:
    ax.barh(range(len(probabilities)), probabilities, 0.7, color=colors, linewidth=0)
