"""An LRBN's structure, drawn from a fitted model, and what its hidden nodes have learned."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path
from scipy.special import expit

from aurepro.facs import AU_NAMES, au_label
from aurepro.lrbn import LRBN, IntensityBN, Network, OccurrenceBN, marginals
from aurepro.plots.face import draw_face
from aurepro.plots.theme import DIVERGING, INK
from aurepro.runtime.arrays import FloatArray

Point = tuple[float, float]

RADIUS = 0.36
LAYER_GAP = 1.35
HIDDEN_HEIGHT = 3.6
FILLS = {"hidden": "white", "au": "#d9e8f5", "expression": "#d3eee3", "measured": "#d5d5d5"}
FAINT = "#666666"
SLANTED: dict[str, Any] = {"rotation": 45, "rotation_mode": "anchor", "ha": "right", "va": "center"}


def strongest_first(network: Network) -> Network:
    """The same distribution, with the strongest hidden node first, and heavy weights positive.

    A fit leaves the nodes' order, and which state is called on, to chance. A node's strength is
    the variance that it causes in the AUs' log odds.

    Parameters
    ----------
    network : Network
        A fitted `LRBN`'s `network_`.

    Returns
    -------
    Network
        The network with its hidden nodes sorted and turned.
    """
    weights, visible_bias, hidden_bias = network
    signs = np.where((weights**3).sum(axis=0) < 0, -1, 1)
    strength = expit(hidden_bias) * expit(-hidden_bias) * (weights**2).sum(axis=0)
    order = np.argsort(-strength, kind="stable")
    visible_bias = visible_bias + weights[:, signs < 0].sum(axis=1)
    return Network((weights * signs)[:, order], visible_bias, (hidden_bias * signs)[order])


def _weight_scale(weights: FloatArray) -> ScalarMappable:
    largest = np.abs(weights).max() or 1.0
    return ScalarMappable(Normalize(-largest, largest), DIVERGING)


def _node(ax: Axes, centre: Point, symbol: str, kind: str) -> None:
    ax.add_patch(Circle(centre, RADIUS, facecolor=FILLS[kind], edgecolor=INK, lw=0.8, zorder=3))
    ax.text(*centre, f"${symbol}$", ha="center", va="center_baseline", size=9, color=INK, zorder=4)


def _arrow(ax: Axes, points: Sequence[Point], color: Any = INK, width: float = 0.8) -> None:
    """A straight arrow between two points, or a Bézier curve through three or four."""
    curve = {2: Path.LINETO, 3: Path.CURVE3, 4: Path.CURVE4}[len(points)]
    path = Path(points, [Path.MOVETO, *[curve] * (len(points) - 1)])
    ax.add_patch(
        FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=7, color=color, lw=width)
    )


def _draw_prior(ax: Axes, network: Network, places: FloatArray) -> None:
    """The hidden layer, and its links to the visible nodes, the heaviest on top."""
    weights = strongest_first(network).weights
    scale, n_hidden = _weight_scale(weights), weights.shape[1]
    spacing = np.clip(0.8 * places[-1] / n_hidden, 0.9, 2)
    tops = [
        (places[-1] / 2 + spacing * (j - (n_hidden - 1) / 2), HIDDEN_HEIGHT)
        for j in range(n_hidden)
    ]
    for j, top in enumerate(tops):
        _node(ax, top, f"h_{{{j + 1}}}", "hidden")
    colors = scale.to_rgba(weights)
    for (i, j), weight in sorted(np.ndenumerate(weights), key=lambda link: abs(link[1])):
        share = abs(weight) / np.abs(weights).max()
        color = colors[i, j] if share > 0.15 else "#e2e2e2"
        # Links leave and arrive steeply, and so pass no other node.
        start, end = tops[j][0], places[i]
        lean = 0.025 * (start - end)
        heights = HIDDEN_HEIGHT - RADIUS, 0.6 * HIDDEN_HEIGHT, 0.5 * HIDDEN_HEIGHT, RADIUS
        points = list(zip((start, start - 4 * lean, end + 4 * lean, end + lean), heights))
        _arrow(ax, points, color, 0.4 + 1.7 * share)
    bar = ax.inset_axes((places[-1] + 1.1, 0.4, 0.18, HIDDEN_HEIGHT - 0.2), transform=ax.transData)
    plt.colorbar(scale, cax=bar, label="weight (log odds)").outline.set_visible(False)


def _draw_column(ax: Axes, x: float, symbols: Sequence[str], kind: str, n_layers: int) -> None:
    """A visible node and what hangs below it. A two-node network skips the middle layer."""
    depths = [*range(len(symbols) - 1), n_layers - 1]
    centres = [(x, -LAYER_GAP * depth) for depth in depths]
    for centre, symbol in zip(centres, symbols):
        _node(ax, centre, symbol, "measured" if "'" in symbol else kind)
    for (_, upper), (_, lower) in pairwise(centres):
        _arrow(ax, [(x, upper - RADIUS), (x, lower + RADIUS)])
    if len(symbols) == 3:  # Eq. 21 lets the measurement depend on v as well
        rim = 0.7 * RADIUS
        _arrow(ax, [(x + rim, -rim), (x + 0.85, -LAYER_GAP), (x + rim, rim - 2 * LAYER_GAP)])


def _columns(model: Any, aus: Sequence[str]) -> list[tuple[str, str, list[str]]]:
    """For each visible node: its kind, its name, and the symbols from it downwards."""
    depth = {LRBN: 1, OccurrenceBN: 2, IntensityBN: 3}[type(model)]
    columns = []
    for au in aus:
        index = f"_{{{au.removeprefix('AU')}}}" if au in AU_NAMES else ""
        symbols = {1: ["v"], 2: ["a", "a'"], 3: ["v", "a", "a'"]}[depth]
        columns.append(("au", au_label(au), [symbol + index for symbol in symbols]))
    if depth == 1 or model.expressions_ is None:
        return columns
    if depth == 3 and model.expression_kind == "level":
        return [*columns, ("expression", "level of the expression", ["v_e", "e", "e'"])]
    bits = [f"expression, bit {k + 1}" for k in range(len(model.prior_.weights_) - len(aus))]
    for k, name in enumerate(bits if depth == 2 else model.expressions_, start=1):
        columns.append(("expression", str(name), [f"e_{{{k}}}", f"e'_{{{k}}}"]))
    return columns


def draw_network(
    model: LRBN | OccurrenceBN | IntensityBN, aus: Sequence[str], ax: Axes | None = None
) -> Axes:
    """Draw a fitted model's nodes, as in Figs. 2 to 6 of Wang, Hao and Ji (2019).

    Links from the hidden nodes show their weights, and grey nodes are observed at test time.

    Parameters
    ----------
    model : LRBN, OccurrenceBN or IntensityBN
        A fitted model.
    aus : sequence of str
        The AUs' names, in the order of the visible nodes.
    ax : Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    columns = _columns(model, aus)
    layers = {
        1: ["visible"],
        2: ["true labels", "measurements"],
        3: ["above its mean?", "true intensities", "measurements"],
    }[len(columns[0][2])]
    pitch = 1.2 if len(layers) == 3 else 1.0
    places = pitch * np.arange(len(columns))
    places[len(aus) :] += pitch / 2  # a gap before the expression's nodes
    bottom = -LAYER_GAP * (len(layers) - 1)
    if ax is None:
        size = 0.5 * (places[-1] + 5.5), 0.5 * (HIDDEN_HEIGHT - bottom + 3.4)
        ax = plt.subplots(figsize=size)[1]
    _draw_prior(ax, (model if isinstance(model, LRBN) else model.prior_).network_, places)
    for x, (kind, name, symbols) in zip(places, columns):
        _draw_column(ax, x, symbols, kind, len(layers))
        ax.text(x, bottom - 0.55, name, size=8, parse_math=False, **SLANTED)
    for y, name in zip([HIDDEN_HEIGHT, *(-LAYER_GAP * np.arange(3))], ["hidden", *layers]):
        ax.text(-0.7, y, name, ha="right", va="center", size=8.5, style="italic", color=FAINT)
    ax.update_datalim([(-3, bottom - 2.7), (places[-1] + 2.3, HIDDEN_HEIGHT + 0.5)])
    ax.margins(0)
    ax.autoscale_view()
    ax.set_aspect("equal", anchor="W")
    ax.set_axis_off()
    return ax


def _effect(network: Network, node: int) -> FloatArray:
    """How much more probable each visible node is with a hidden node on than off."""
    weights, visible_bias, hidden_bias = network
    no_evidence = np.ones((1, len(weights)))
    off, on = (
        marginals(
            Network(np.delete(weights, node, 1), bias, np.delete(hidden_bias, node)), no_evidence
        )
        for bias in (visible_bias, visible_bias + weights[:, node])
    )
    return (on - off)[0]


def _draw_bars(ax: Axes, weights: FloatArray, scale: ScalarMappable) -> None:
    rows = np.arange(len(weights))
    ax.barh(rows, weights, 0.72, color=scale.to_rgba(weights), edgecolor=FAINT, lw=0.4)
    ax.axvline(0, color=INK, lw=0.7)
    ax.set_xlim(1.08 * np.array(scale.get_clim()))
    ax.grid(axis="y", color="#e6e6e6", lw=0.5)
    ax.set_axisbelow(True)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def draw_hidden_nodes(network: Network, aus: Sequence[str]) -> Figure:
    """A column per hidden node, strongest first: the AUs it adds to a face, and its weights.

    The first two are starred, since Figs. 8 and 9 of the paper show two.

    Parameters
    ----------
    network : Network
        A fitted `LRBN`'s `network_`.
    aus : sequence of str
        The AUs' names, in the order of the visible nodes.

    Returns
    -------
    Figure
        A face above a bar chart, for each hidden node.
    """
    network = strongest_first(network)
    n_hidden, scale = len(network.hidden_bias), _weight_scale(network.weights)
    heights = [1.7, 0.25 * len(aus)]
    figure, (faces, bars) = plt.subplots(
        2, n_hidden, figsize=(2 + 1.4 * n_hidden, sum(heights) + 1), height_ratios=heights,
        sharey="row", squeeze=False,
    )  # fmt: skip
    for node, (face, ax) in enumerate(zip(faces, bars)):
        effect = np.maximum(_effect(network, node), 0)
        draw_face(dict(zip(aus, 4 * effect / max(effect.max(), 0.1))), face)
        _draw_bars(ax, network.weights[:, node], scale)
        ax.set_title(f"on in {expit(network.hidden_bias[node]):.0%} of frames", size=8, color=FAINT)
        if node < 2:
            face.set_title(f"Node {node + 1} ★", weight="bold")
            ax.set_facecolor("#fdf6e3")
        else:
            face.set_title(f"Node {node + 1}")
    bars[0].set_yticks(range(len(aus)), map(au_label, aus))
    bars[0].set_ylim(len(aus) - 0.4, -0.6)
    figure.supxlabel("weight: the change in the AU's log odds when the node is on", size=9)
    return figure
