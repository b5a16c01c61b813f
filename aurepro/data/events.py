"""From frames to events, and back. An event is an unbroken run of an AU, from onset to offset."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.data.frames import INTENSITY, KEY, OCCURRENCE, TIME, au_column, kind_of
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError

EVENT_COLUMNS = [
    *KEY[:2],
    "au",
    "onset_frame",
    "offset_frame",
    "onset",
    "offset",
    "peak",
    "p",
    "coded",
]
WIDEST_STEP = 1.5  # times a video's usual step; any wider, and a frame is missing
ROUNDING = 0.001  # seconds: detectors and coding programs write times to the millisecond


class Footage(NamedTuple):
    """A table's frames by video and in order of time."""

    rows: IntArray
    video: IntArray
    frame: IntArray
    step: FloatArray
    """How many frames apart a video's rows usually are: more than 1 if the detector skipped."""
    follows: BoolArray
    """Whether a frame comes straight after the one before it."""


def in_order(frames: pd.DataFrame) -> Footage:
    """Sort a frame table's rows by subject, sequence and frame, and find where the video breaks."""
    video = frames.groupby(KEY[:2], dropna=False, observed=True).ngroup().to_numpy()
    frame = frames["frame"].to_numpy(np.int64)
    rows = np.lexsort((frame, video))
    video, frame = video[rows], frame[rows]
    gaps = np.where(np.diff(video, prepend=-1) == 0, np.diff(frame, prepend=0), np.nan)
    step = pd.Series(gaps).groupby(video).transform("quantile", 0.5, "lower").fillna(1).to_numpy()
    return Footage(rows, video, frame, step, gaps <= WIDEST_STEP * step)


def frame_rates(video: IntArray, frame: IntArray, time: FloatArray) -> FloatArray:
    """For each frame, its video's frames per second, or NaN. A video's frames lie together."""
    if not len(video):
        return np.zeros(0)
    starts = np.flatnonzero(np.diff(video, prepend=-1))
    timed = np.column_stack([np.where(np.isnan(time), np.nan, frame), time])
    n_frames, seconds = (np.fmax.reduceat(timed, starts) - np.fmin.reduceat(timed, starts)).T
    rates = np.divide(n_frames, seconds, out=np.full(len(starts), np.nan), where=seconds > 0)
    return np.repeat(rates, np.diff(starts, append=len(video)))


def runs(present: BoolArray, follows: BoolArray) -> tuple[IntArray, IntArray]:
    """The places of the first and of the last frame of each unbroken run."""
    goes_on = present & np.r_[False, present[:-1]] & follows
    return np.flatnonzero(present & ~goes_on), np.flatnonzero(present & ~np.r_[goes_on[1:], False])


def find_events(labels: pd.DataFrame) -> pd.DataFrame:
    """List every unbroken run of 1 in a frame table, as events.csv does.

    A run ends at a 0, at an empty cell, at a missing frame and at the end of its video.

    Parameters
    ----------
    labels : DataFrame
        A row per frame, with `frame` and columns of 0 and 1, such as `Study.labels`. Any such
        column counts, so you can add your own: `labels.assign(smile=labels.AU6 * labels.AU12)`.

    Returns
    -------
    DataFrame
        A row per event: `subject`, `sequence` and `au`; its first and last frame, `onset_frame`
        and `offset_frame`; `onset` and `offset`, the seconds at which the first begins and the
        last ends; `peak`, the highest intensity; `p`, the mean probability; and `coded`, the
        share of its frames that a person coded. What the table does not tell is NaN.
    """
    if "frame" not in labels:
        raise InputError("The labels have no frame column. Events are runs of frames.")
    labels = labels.assign(**{key: "" for key in KEY[:2] if key not in labels})
    footage = in_order(labels)

    def values(name: str) -> FloatArray:
        if name not in labels:
            return np.full(len(labels), np.nan)
        return labels[name].to_numpy(float, na_value=np.nan)[footage.rows]

    starts = values(TIME)
    # A frame lasts until the next one begins.
    ends = starts + footage.step / frame_rates(footage.video, footage.frame, starts)
    ends[:-1] = np.where(footage.follows[1:], starts[1:], ends[:-1])
    tables = []
    for name in _event_columns(labels):
        present = values(name) == 1
        first, last = runs(present, footage.follows)
        lengths = last - first + 1
        heads = np.cumsum(lengths) - lengths  # where each event begins among the present frames
        levels, p, coded = (
            values(column)[present]
            for column in (au_column(name, INTENSITY), f"{name}_p", f"{name}_coded")
        )
        columns = {
            "au": name,
            "row": footage.rows[first],
            "video": footage.video[first],
            "onset_frame": footage.frame[first],
            "offset_frame": footage.frame[last],
            "onset": starts[first],
            "offset": ends[last].round(6),
            "peak": np.fmax.reduceat(levels, heads).round(3),
            "p": (np.add.reduceat(p, heads) / lengths).round(3),
            "coded": (np.add.reduceat(coded, heads) / lengths).round(3),
        }
        tables.append(pd.DataFrame(columns))
    if not tables:
        return pd.DataFrame(columns=EVENT_COLUMNS)
    events = pd.concat(tables).sort_values(["video", "onset_frame"], kind="stable")
    events = events.reset_index(drop=True)
    ids = labels[KEY[:2]].iloc[events["row"]].reset_index(drop=True)
    return events.join(ids)[EVENT_COLUMNS]


def _event_columns(labels: pd.DataFrame) -> list[str]:
    """The AUs, and a user's own columns of 0 and 1."""
    flags = {*KEY, TIME, "neutral", "success"}
    flags |= {f"{name}_{suffix}" for name in labels for suffix in ("p", "coded", INTENSITY)}
    names = []
    for name, column in labels.items():
        if name in flags or kind_of(name) not in ("", OCCURRENCE):
            continue
        stray = column[column.notna() & (column != 0) & (column != 1)]
        if stray.empty:
            names.append(name)
        elif kind_of(name) == OCCURRENCE:
            raise InputError(
                f"The labels, row {stray.index[0]}, column {name}: found {stray.iloc[0]}. "
                "Write 1 for present, 0 for absent, and NaN for not known."
            )
    return names


class Timeline:
    """A frame table's videos, and the frames that lie in a span of seconds or of frame numbers.

    A frame's place is its position in `footage`, and a video's number its row in `videos`.
    """

    def __init__(self, frames: pd.DataFrame) -> None:
        self.footage = rows, video, frame, _, _ = in_order(frames)
        self.first = np.flatnonzero(np.diff(video, prepend=-1))
        self.last = np.r_[self.first[1:], len(video)] - 1
        self.videos = frames[KEY[:2]].iloc[rows[self.first]].reset_index(drop=True)

        starts = np.full(len(rows), np.nan)
        if TIME in frames:
            starts = frames[TIME].to_numpy(float, na_value=np.nan)[rows]
        lengths = 1 / frame_rates(video, frame, starts)
        if np.isnan(starts).any():  # a frame with no face may have no time
            origin = pd.Series(starts - frame * lengths).groupby(video).transform("median")
            starts = np.where(np.isnan(starts), origin + frame * lengths, starts)
        lengths[self.first[self.first == self.last]] = 2 * ROUNDING  # a lone frame has no rate
        ends = starts + lengths
        same_video = np.diff(video) == 0
        ends[:-1] = np.where(same_video & (np.diff(frame) == 1), starts[1:], ends[:-1])
        wrong = np.isnan(starts + lengths) | np.r_[False, same_video & (np.diff(starts) < 0)]
        self.timed = ~np.logical_or.reduceat(wrong, self.first)
        """Whether each video has times, which never run backwards."""
        self.starts, self.ends = (np.where(self.timed[video], t, 0) for t in (starts, ends))

    def between(
        self, video: IntArray, start: FloatArray, end: FloatArray, in_frames: BoolArray | bool
    ) -> tuple[IntArray, IntArray]:
        """For each span, the place of its first frame, and the place after its last.

        Frame numbers are both inclusive. In seconds, a frame lies in a span when its middle does,
        which survives rounding, and a span of no length has the frame that shows at that moment.
        """
        middles = (self.starts + self.ends) / 2
        first, stop = self._search(middles, video, np.array([start, end]))
        points = (start == end) & np.logical_not(in_frames)
        if points.any():
            place = self.showing(video[points], start[points])
            first[points], stop[points] = np.maximum(place, 0), place + 1
        if np.any(in_frames):
            by_number = self._search(self.footage.frame, video, np.array([start, end + 1]))
            first, stop = np.where(in_frames, by_number, [first, stop])
        return first, stop

    def showing(self, video: IntArray, seconds: FloatArray) -> IntArray:
        """The place of the frame that shows at each moment, or -1 if that was not measured."""
        place = self._search(self.starts, video, seconds + 1.5 * ROUNDING) - 1
        return np.where((place >= self.first[video]) & (seconds < self.ends[place]), place, -1)

    def _search(self, values: np.ndarray, video: IntArray, wanted: FloatArray) -> IntArray:
        """The first place in each video whose value is at least the one wanted."""
        # Complex numbers sort by their real part first, so one search serves all videos.
        return np.searchsorted(
            self.footage.video + 1j * values.round(6), video + 1j * wanted.round(6)
        )


def covered(first: IntArray, stop: IntArray, n_frames: int) -> BoolArray:
    """Whether each place lies in any of some spans, as `Timeline.between` gives them."""
    order = np.argsort(first)
    stop = np.maximum.accumulate(stop[order])
    first = np.maximum(first[order], np.r_[0, stop][:-1])  # so that no two overlap
    edges = np.r_[0, np.column_stack([first, stop]).ravel(), n_frames]
    return np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
