"""The widget on time: code a few frames of a video, and watch the others fill in."""

from collections.abc import Iterable
from typing import Any

import ipywidgets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from aurepro.coder.time.chain import code_ratios, forward_backward
from aurepro.coder.time.learning import LEAST_SLIP
from aurepro.data.frames import INTENSITY, au_column
from aurepro.data.simulator.face import AUS
from aurepro.facs import au_label
from aurepro.plots.face import draw_face
from aurepro.plots.theme import BLUE, GREY, INK, ORANGE, RED
from aurepro.runtime.arrays import FloatArray, Labels
from aurepro.widgets.explorer import Explorer, face_panel

CODES = {"not coded": np.nan, "absent": 0.0, "present": 1.0}


def fill_in(codes: Labels, log_ratios: FloatArray, switch: float) -> FloatArray:
    """P(present) in each frame of one video, if the AU switches with this chance per frame."""
    ratios = code_ratios(codes, LEAST_SLIP) * np.exp(log_ratios, dtype=float)
    switches = np.full((len(codes), 1), switch / (1 - switch))
    switches[0] = 1
    return forward_backward(ratios[:, None], switches, switches).present[:, 0]


def coding_timeline(
    clip: pd.DataFrame, au: str, log_ratios: FloatArray, coded: Iterable[int], switch: float
) -> Explorer:
    """A video to scroll through and code, and the probability of an AU in all its frames.

    Parameters
    ----------
    clip : DataFrame
        The frames of one simulated video, with their true codes.
    au : str
        The AU to code, such as "AU12".
    log_ratios : ndarray of shape (n_frames,)
        What a detector says for "present" in each frame, as a log likelihood ratio.
    coded : iterable of int
        The frames, counted from 0, that begin with their true code.
    switch : float
        The chance to begin with that the AU switches from one frame to the next.

    Returns
    -------
    Explorer
        The widget, which a notebook displays.
    """
    truth, frames = clip[au].to_numpy(), np.arange(len(clip))
    faces = clip[[au_column(each, INTENSITY) for each in AUS]].to_numpy()
    answers = ["not coded"] * len(clip)
    for number in coded:
        answers[number] = "present" if truth[number] else "absent"

    figure = Figure(figsize=(7.6, 3.4), layout="constrained")
    grid = figure.add_gridspec(2, 2, width_ratios=(1, 3), height_ratios=(1, 2))
    face_ax, detector_ax, chain_ax = map(figure.add_subplot, (grid[:, 0], grid[0, 1], grid[1, 1]))
    face_panel(face_ax, "This frame")
    detector_ax.axhline(0, color=GREY, linewidth=0.8)
    detector_ax.plot(frames, log_ratios, color=ORANGE, linewidth=0.7)
    detector_ax.set(title="The detector (above 0: present)", ylabel="log ratio", xticks=[])
    chain_ax.set(title=f"{au_label(au)} (dots: your codes)", xlabel="frame", ylabel="P(present)")
    chain_ax.set(ylim=(-0.08, 1.25), yticks=(0, 0.5, 1))
    for ax in (detector_ax, chain_ax):
        ax.set_xlim(-0.01 * len(clip), 1.01 * len(clip))

    def draw(frame: int, _answer: str, switch: float, trust: float, reveal: bool) -> None:
        codes = np.array([CODES[each] for each in answers])
        present, uncoded = fill_in(codes, trust * log_ratios, switch), np.isnan(codes)
        caption = f"Frames coded: {np.sum(~uncoded)}."
        if reveal:
            chain_ax.fill_between(frames, truth, step="mid", color=GREY, alpha=0.35, linewidth=0)
            caption += f" Other frames wrong: {np.sum(uncoded & ((present > 0.5) != truth))}."
        chain_ax.plot([frame, frame], [-0.08, 1.08], color=RED, linewidth=1)
        chain_ax.plot(frames, present, color=BLUE)
        chain_ax.plot(frames, codes, "o", color=INK, markersize=5)
        chain_ax.text(0, 1.13, caption)
        draw_face(dict(zip(AUS, faces[frame])), face_ax)

    looks = {"style": {"description_width": "110px"}, "layout": {"width": "340px"}}
    frame = ipywidgets.IntSlider(0, max=len(clip) - 1, description="frame", **looks)
    answer = ipywidgets.RadioButtons(
        options=list(CODES), value=answers[0], description=f"{au} here is", **looks
    )

    def recall(_change: Any) -> None:
        answer.value = answers[frame.value]

    def record(_change: Any) -> None:
        answers[frame.value] = answer.value

    # Observers are called in order, so these two have run by the time of a repaint.
    frame.observe(recall, "value")
    answer.observe(record, "value")
    knobs = [
        ipywidgets.FloatLogSlider(
            switch, min=-4, max=np.log10(0.5), step=0.05, description="chance to switch", **looks
        ),
        ipywidgets.FloatSlider(0, max=1, step=0.02, description="trust in detector", **looks),
        ipywidgets.Checkbox(False, description="show the truth in grey", **looks),
    ]
    return Explorer([frame, answer, *knobs], figure, draw)
