"""From events and watched stretches to coded frames.

A *viewing* is one coder's work on one video in one file. An AU is absent wherever a viewing looked
for it and has no event of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from aurepro.data.codes.gathering import Codes
from aurepro.data.codes.marks import ORIGINAL, place_of, refuse_first
from aurepro.data.codes.meaning import EVENT, OTHER, TIER, WATCHED, codes_named
from aurepro.data.events import Timeline, covered
from aurepro.data.frames import au_of, is_intensity
from aurepro.data.join.videos import video_numbers, with_sequences
from aurepro.runtime.arrays import BoolArray, FloatArray, IntArray
from aurepro.runtime.errors import InputError
from aurepro.runtime.words import count, shorten

WHO = ["revision", "given_as", "coder"]
UNRATED = 0.5  # the intensity of an AU that is present with none given, until files are merged
SPARE_FRAMES = 3  # a player often shows a video as a little longer than a detector finds it
SPARE_SHARE = 0.1  # and people round up the end of what they watched

NO_VIDEO = "no such video was measured"
NO_FRAME = "no measured frame lies in it"
NOT_WATCHED = "it lies outside what was watched"
NO_VIEWING = "its video has no file of events, or one that says itself what was watched"


@dataclass
class Viewings:
    """Events and stretches, each with its `viewing` and the places `first` and `stop`."""

    table: pd.DataFrame
    """A row per viewing. `all_aus` is false where it has a tier per AU."""
    marks: pd.DataFrame
    used: BoolArray
    """For each mark, whether it has coded a frame yet."""
    strays: pd.DataFrame
    """The marks that belong to no viewing, with the `reason`."""
    places: IntArray
    """The place of each row of the frame table."""

    def of(self, role: str) -> pd.DataFrame:
        return self.marks[self.marks["role"] == role]

    def spanned(self, marks: pd.DataFrame) -> BoolArray:
        """Whether each place lies in any of the marks."""
        return covered(marks["first"].to_numpy(), marks["stop"].to_numpy(), len(self.places))

    def coders(self) -> list[tuple[str, str]]:
        """The folder and the name of each coder."""
        originals = self.table[self.table["revision"] == ORIGINAL]
        return list(dict.fromkeys(zip(originals["given_as"], originals["coder"])))

    def codes_of(self, coder: tuple[str, str], columns: list[str]) -> FloatArray:
        """A coder's codes, of shape (codes, frames). An event in any of their files counts."""
        theirs = self.table[(self.table[WHO] == [ORIGINAL, *coder]).all(axis=1)]
        nothing = np.full((len(columns), len(self.places)), np.nan, np.float32)
        return self._finished(reduce(np.fmax, self._turns(theirs, columns), nothing))

    def revisions(self, columns: list[str]) -> Iterator[FloatArray]:
        """The codes of the files that came from --elan, in the order in which they apply."""
        for _, viewings in self.table[self.table["revision"] != ORIGINAL].groupby("revision"):
            yield from map(self._finished, self._turns(viewings, columns))

    def unused(self) -> pd.DataFrame:
        """The rows and events that coded no frame, but for our own predictions."""
        is_event = self.marks["role"] == EVENT
        events = self.marks[is_event & ~self.used]
        if len(events):  # a row may name several AUs, of which only some were watched
            rows = pd.MultiIndex.from_frame(self.marks.loc[self.used, ["file", "row"]])
            events = events[~pd.MultiIndex.from_frame(events[["file", "row"]]).isin(rows)]
        reason = np.where(events["stop"] > events["first"], NOT_WATCHED, NO_FRAME)
        marks = pd.concat([self.strays, events.assign(reason=reason)], ignore_index=True)
        marks = marks[marks["start"].notna() & ~(marks["ours"].eq(True) & (marks["role"] == EVENT))]
        marks = marks.drop_duplicates(["file", "row"])
        frame = marks["start"].where(marks["in_frames"].eq(True))
        return marks.assign(frame=frame, onset=marks["start"], offset=marks["end"])

    def notes(self) -> list[str]:
        notes, events = [], self.of(EVENT)
        if n_open := int((events["ours"].eq(True) & ~self.used[events.index]).sum()):
            notes.append(
                f"Not used as codes: {count(n_open, 'event')} that aurepro predicted, and that "
                "nobody marked as watched."
            )
        stretches = self.of(WATCHED)
        stretches = stretches[stretches["stop"] > stretches["first"]]
        if n_quiet := len(set(stretches["video"]) - set(events["video"])):
            notes.append(
                f"Watched, and taken to show no AU: {count(n_quiet, 'video')} with no event."
            )
        return notes

    def _turns(self, viewings: pd.DataFrame, columns: list[str]) -> Iterator[FloatArray]:
        """Files about the same video take turns, so that each keeps to what it watched."""
        marks = self.marks[self.marks["viewing"].isin(viewings.index)]
        wanted = codes_named(marks) | set(map(au_of, columns))  # intensities only if any is rated
        turn = marks["viewing"].map(viewings.groupby("video").cumcount())
        for _, part in marks[["viewing", "role", "au", "code", "level", "first", "stop"]].groupby(
            turn
        ):
            codes = np.full((len(columns), len(self.places)), np.nan, np.float32)
            stretches, by_au = part[part["role"] == WATCHED], dict(list(part.groupby("au")))
            for row, code in enumerate(columns):
                if code in wanted:
                    self._paint(codes[row], code, by_au.get(au_of(code), part[:0]), stretches)
            yield codes

    def _finished(self, codes: FloatArray) -> FloatArray:
        codes[codes == UNRATED] = np.nan
        return codes.take(self.places, axis=1)

    def _paint(
        self, values: FloatArray, code: str, marks: pd.DataFrame, stretches: pd.DataFrame
    ) -> None:
        """Write one code at every watched place, from the `marks` of its AU."""
        looked = self.table["all_aus"].to_numpy(copy=True)
        looked[marks["viewing"]] = True
        stretches = stretches[stretches["code"].isin(["", code]) & looked[stretches["viewing"]]]
        seen = self.spanned(stretches)
        counts, levels = marks["role"] == EVENT, marks["level"].fillna(UNRATED).to_numpy()
        if not is_intensity(code):  # intensities say where the AU is, unless it has its own tier
            own = (marks["code"] == code) & (marks["role"] != WATCHED)
            counts &= own | (~marks["viewing"].isin(marks["viewing"][own]) & (levels != 0))
            levels = np.ones(len(marks))
        first, stop = (marks[edge].to_numpy()[counts] for edge in ("first", "stop"))
        values[seen] = 0
        for level in (UNRATED, 0, 1, 2, 3, 4, 5):  # of two sides, the stronger counts
            if (these := levels[counts] == level).any():
                values[covered(first[these], stop[these], len(seen)) & seen] = level
        n_seen = np.r_[np.int32(0), np.cumsum(seen, dtype=np.int32)]
        self.used[marks.index[counts][n_seen[stop] > n_seen[first]]] = True


def find_viewings(
    codes: Codes, events: pd.DataFrame, frames: pd.DataFrame, from_zero: bool
) -> Viewings:
    """Sort the marks into viewings, give each viewing its stretches, and find their frames."""
    timeline = Timeline(frames)
    if frames_repeat := (np.diff(timeline.footage.frame) == 0)[
        np.diff(timeline.footage.video) == 0
    ].sum():
        raise InputError(
            f"The measurements repeat {count(frames_repeat, 'frame')}. Keep one row per frame."
        )
    events = events.assign(video=video_numbers(events, timeline.videos))
    strays = events[(events["video"] < 0) & (events["role"] != OTHER)].assign(reason=NO_VIDEO)
    marks = events[events["video"] >= 0].copy()
    marks.loc[marks["revision"] != ORIGINAL, "given_as"] = ""
    keys = [*WHO, "file", "video"]
    marks["viewing"] = marks.groupby(keys, sort=False).ngroup()
    table = marks.drop_duplicates("viewing").set_index("viewing")[[*keys, "layout"]]
    tiers = marks[(marks["role"] == TIER) & (marks["layout"] == "tiers")]
    table["all_aus"] = table.pop("layout") != "tiers"
    table["all_aus"] |= table.index.isin(tiers["viewing"][tiers["code"] == ""]) | tiers.empty

    # A file's own stretches win, and a revision has no others.
    originals = table[table["revision"] == ORIGINAL]
    bare = originals.drop(marks["viewing"][marks["role"] == WATCHED], errors="ignore").reset_index()
    if isinstance(codes.watched, str):
        video = bare["video"].to_numpy()
        first, last = (
            timeline.footage.frame[edge[video]] for edge in (timeline.first, timeline.last)
        )
        whole = bare.assign(start=first, end=last, in_frames=True, role=WATCHED, code="", reason="")
        marks = pd.concat([marks, whole], ignore_index=True)
    elif len(codes.watched):
        listed = with_sequences(codes.watched, frames)
        listed["video"] = video_numbers(listed, timeline.videos)
        # A watched video with no event showed no AU. With a tier per AU, it would have a file.
        quiet = listed["video"][~listed["video"].isin([-1, *originals["video"]])].unique()
        if len(quiet) and bare["all_aus"].any():
            more = bare[bare["all_aus"]].iloc[np.zeros(len(quiet), int)]
            more = more.assign(video=quiet, viewing=len(table) + np.arange(len(quiet)))
            table, bare = pd.concat([table, more.set_index("viewing")]), pd.concat([bare, more])
        given = listed.reset_index().merge(
            bare[["viewing", "video", "coder"]], on="video", suffixes=("", "_viewing")
        )
        given = given[(given["coder"] == "") | (given["coder"] == given["coder_viewing"])]
        marks = pd.concat([marks, given[[*listed, "viewing"]]], ignore_index=True)
        left = listed.drop(given["index"].unique())
        left["reason"] = np.where(left["video"] < 0, NO_VIDEO, NO_VIEWING)
        strays = pd.concat([strays, left])

    marks = _placed(marks.reset_index(drop=True), timeline)
    marks["au"] = marks["code"].map({code: au_of(code) for code in marks["code"].unique()})
    viewings = Viewings(
        table, marks, np.zeros(len(marks), bool), strays, np.argsort(timeline.footage.rows)
    )
    if not codes.trust:
        _refuse_past_the_end(marks, timeline, from_zero)
        _refuse_double_coding(viewings)
    return viewings


def require_times(marks: pd.DataFrame, timeline: Timeline) -> None:
    """Refuse codes in seconds for a video that has no usable times."""
    advice = (
        "these codes are in seconds, and the measurements of their video have no times, or times "
        "that run backwards. Give the video's frames per second with --fps."
    )
    refuse_first(marks, ~timeline.timed[marks["video"]], advice)


def _placed(marks: pd.DataFrame, timeline: Timeline) -> pd.DataFrame:
    spans = marks[marks["role"].isin([EVENT, WATCHED]) & marks["start"].notna()]
    in_frames = spans["in_frames"].to_numpy(bool)
    require_times(spans[~in_frames], timeline)
    places = np.zeros((2, len(marks)), np.int64)
    video, start, end = (spans[name].to_numpy() for name in ("video", "start", "end"))
    places[:, spans.index] = timeline.between(video, start, end, in_frames)
    return marks.assign(first=places[0], stop=places[1])


def _refuse_past_the_end(marks: pd.DataFrame, timeline: Timeline, from_zero: bool) -> None:
    """Stop at a span that its video is too short for: the unit or the video is then another."""
    marks = marks[marks["role"].isin([EVENT, WATCHED]) & marks["ours"].ne(True)]
    in_frames, last = marks["in_frames"].to_numpy(bool), timeline.last[marks["video"]]
    end = np.where(in_frames, timeline.footage.frame[last], timeline.ends[last])
    one_frame = np.where(in_frames, 1, timeline.ends[last] - timeline.starts[last])
    spare = (SPARE_FRAMES + timeline.footage.step[last] - 1) * one_frame
    spare += np.where(marks["role"] == WATCHED, SPARE_SHARE * end + 1, 0)
    late = marks["end"].to_numpy() > end + spare
    if late.any():
        mark, limit = marks[late].iloc[0], end[late][0]
        form = "frame {:.0f}" if mark["in_frames"] else "{:.2f} s"
        raise InputError(
            f"{place_of(mark)}: this runs to {form.format(mark['end'])}, past the end of "
            f"{shorten(mark['sequence'])}, whose measurements stop at {form.format(limit)}. Check "
            "the unit, the frame rate, and that it is the same video. If the detector stopped "
            "early, pass --trust-codes."
        )
    if not from_zero:
        advice = (
            "this starts at frame 0, and the measurements count frames from 1. Add 1 to each "
            "onset and offset; or, if they are right, pass --trust-codes."
        )
        refuse_first(marks, in_frames & (marks["start"] == 0) & (marks["role"] == EVENT), advice)


def _refuse_double_coding(viewings: Viewings) -> None:
    """Two codings of one video that passed for one would add up, and inflate every rate."""
    if not viewings.table.duplicated([*WHO, "video"]).any():
        return
    events = viewings.of(EVENT)
    events = events[(events["revision"] == ORIGINAL) & (events["stop"] > events["first"])]
    keys = ["given_as", "coder", "code"]
    events = events.drop_duplicates([*keys, "first", "stop"]).sort_values([*keys, "first"])
    before = events.groupby(keys)[["stop", "file"]].shift()
    twice = (events["first"] < before["stop"]) & (events["file"] != before["file"])
    if twice.any():
        advice = (
            f"{before['file'][twice].iloc[0]} codes the same {events['code'][twice].iloc[0]} with "
            "other times. If two people coded it, give each one's files to --codes in a folder of "
            "their own. Else leave one file out, or pass --trust-codes to add their events up."
        )
        refuse_first(events, twice, advice)
