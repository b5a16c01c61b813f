"""`complete`: a partly coded study in, every frame labelled and a verdict out."""

from tqdm import tqdm

from aurepro.coder.examples import gather_examples
from aurepro.data.codes import Codes, Tables
from aurepro.data.events import find_events
from aurepro.data.files.opening import TableLike
from aurepro.data.trials import find_trials, read_trials
from aurepro.features.table import FeatureTable
from aurepro.features.views import choose_recipe
from aurepro.runtime.arrays import check_number
from aurepro.runtime.parallel import workers
from aurepro.study.advice import code_next
from aurepro.study.coding import code_table
from aurepro.study.conditions.effects import compare_conditions
from aurepro.study.conditions.trials import trial_table
from aurepro.study.doubts import doubt_codes
from aurepro.study.inputs import read_study
from aurepro.study.labels import label_table, summarise, usable_frames
from aurepro.study.results import Study
from aurepro.study.verdict.assessment import assess

STEPS = "{desc:<28}{bar} {n}/{total} {elapsed}"


def complete(
    measurements: Tables,
    codes: Codes | Tables,
    subjects: TableLike | None = None,
    trials: TableLike | None = None,
    *,
    watched: Tables | None = None,
    fps: float | None = None,
    face: str | int | None = None,
    trust_codes: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Learn from the coded frames, label the others, and say how far to trust the result.

    Parameters
    ----------
    measurements : path, list of paths, or DataFrame
        A detector's files, folders of them, or a frame table.
    codes : path or DataFrame, a list of them, or what `read_codes` returns
        Coding sheets, events, or folders of them.
    subjects : path or DataFrame, optional
        A table of `sequence` and `subject`, which says who is in which video.
    trials : path or DataFrame, optional
        A table of `sequence` and `condition`, with `start` and `end` for trials that are part of
        a video. It adds `trials` and `effects` to the results.
    watched : "all", or one or more paths or DataFrames, optional
        Where coders looked for AUs, for events whose own file does not say: in all of every video
        that the codes name, or in the stretches of a table with `sequence`, `start` and `end`.
    fps : float, optional
        Frames per second, for measurements that do not say when each frame begins.
    face : str or int, optional
        Whom to read where a detector followed several people.
    trust_codes : bool, default=False
        Go on even where the codes look mistaken, because they are as you mean them.
    seed : int, default=0
        Seeds the folds and the intervals. The same inputs and seed give the same results.
    jobs : int, optional
        How many cores to use; all by default. It never changes a result.
    scheduler : str, optional
        The address of a Dask scheduler to send the work to.

    Returns
    -------
    Study
        The results as DataFrames. It shows the report in a notebook, and `save` writes the files.
    """
    check_number("seed", seed, 0, whole=True)
    with (
        workers(jobs, scheduler),
        tqdm(desc="Reading", total=3, bar_format=STEPS, leave=False, disable=None) as progress,
    ):

        def begin(step: str) -> None:
            progress.update()
            progress.set_description_str(step)

        listed = None if trials is None else read_trials(trials)
        if listed and subjects is None:
            subjects = listed.subjects
        joined, reading = read_study(
            measurements,
            codes,
            subjects,
            [trials],
            watched=watched,
            fps=fps,
            face=face,
            trust_codes=trust_codes,
        )
        frames = joined.frames
        placed = find_trials(listed, frames) if listed else None
        begin("Learning and labelling")
        table = FeatureTable(frames, choose_recipe(frames))
        examples = gather_examples(table, joined.codes, int(seed))
        if not trust_codes:
            doubt_codes(table, joined.codes, examples, reading.sheet)
        coding = code_table(table, joined.codes, examples, int(seed))
        model = coding.model
        begin("Testing on held-out codes")
        assessment = assess(coding, joined.coders)
        labels = label_table(
            frames, model.label_columns(coding.table, coding.given, coding.prediction)
        )
        effects = None
        notes: list[str] = []
        if placed:
            effects, notes = compare_conditions(
                placed, joined.codes, assessment.blind, usable_frames(frames), joined.chosen
            )
        return Study(
            labels=labels,
            events=find_events(labels),
            summary=summarise(frames, labels, model),
            trials=trial_table(labels, model, placed) if placed else None,
            effects=effects,
            trial_notes=placed.notes + notes if placed else [],
            code_next=code_next(coding, assessment.slips),
            unmatched=joined.misses,
            assessment=assessment,
            model=model,
            reading=reading,
        )
