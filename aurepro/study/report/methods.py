"""A paragraph for a paper's methods, which names only what this study used."""

from typing import TYPE_CHECKING

from aurepro import __version__
from aurepro.data.frames import intensity_columns, occurrence_columns
from aurepro.runtime.words import count
from aurepro.study.report.tasks import (
    BETWEEN,
    EVENTS,
    UNITS,
    UNSEEN,
    Task,
    in_prose,
    rated_where_present,
    reach_of,
    spoken,
)

if TYPE_CHECKING:
    from aurepro.study.results import Study

PPI = "Angelopoulos, Duchi and Zrnic, 2023"
CRF = "Lafferty, McCallum and Pereira, 2001"
LRBN = "Wang, Hao and Ji, 2019"
REFERENCES = {
    PPI: "Angelopoulos, A. N., Duchi, J. C., and Zrnic, T. (2023). PPI++: Efficient "
    "prediction-powered inference. arXiv:2311.01453.",
    CRF: "Lafferty, J., McCallum, A., and Pereira, F. (2001). Conditional random fields: "
    "Probabilistic models for segmenting and labeling sequence data. Proceedings of the 18th "
    "International Conference on Machine Learning.",
    LRBN: "Wang, S., Hao, L., and Ji, Q. (2019). Facial action unit recognition and intensity "
    "estimation enhanced through label dependencies. IEEE Transactions on Image Processing. "
    "doi:10.1109/TIP.2018.2878339.",
}


def methods_paragraph(study: "Study", tasks: list[Task]) -> str:
    """What was coded, fitted, tested and compared."""
    sentences = _coding(study)
    if len(study.model.unlearned) < len(study.model.aus):
        sentences += _fitting(study) + _testing(study, tasks)
    if study.effects is not None and study.effects["value"].notna().any():
        sentences.append(
            "Each condition's mean was estimated from the hand codes, adjusted by the model's "
            "held-out predictions for all frames (a regression estimator, or prediction-powered "
            f"inference; {PPI}). Subjects were the units, and the 95% intervals came from a "
            "jackknife over subjects, with no correction for multiple comparisons."
        )
    return " ".join(sentences)


def references(paragraph: str) -> list[str]:
    """The works that a paragraph cites."""
    return [reference for citation, reference in REFERENCES.items() if citation in paragraph]


def _coding(study: "Study") -> list[str]:
    frames, subjects = study.assessment.coverage, study.summary["subject"]
    total = count(len(study.labels), "frame")
    if (subjects != "").all():
        total += f" from {count(subjects.nunique(), 'subject')}"
    sentences = [f"Facial action units (AUs) were coded manually in {frames.coded:,} of {total}."]
    if rated := rated_where_present(study):
        sentences.append(f"Ratings of {spoken(rated)} were given only where the AU was present.")
    done = []
    if frames.alone:
        done.append(f"label {count(frames.alone, 'further frame')}")
    if frames.completed:
        done.append(f"complete {count(frames.completed, 'partly coded frame')}")
    if done:
        sentences.append(
            f"We used aurepro {__version__} (seed {study.model.seed}), trained on the codes of "
            f"{count(frames.examples, 'frame')} with a usable face, to {' and '.join(done)}."
        )
    else:
        sentences.append(f"The codes were analysed with aurepro {__version__}.")
    if frames.empty:
        sentences.append(f"This left {count(frames.empty, 'frame')} without labels.")
    if study.model.unlearned:
        sentences.append(f"No model could be learned for {spoken(study.model.unlearned)}.")
    return sentences


def _fitting(study: "Study") -> list[str]:
    model, kind = study.model, study.reading.kind
    recipe, inputs, views = model.recipe, [], ["as measured"]
    if recipe.landmarks:
        inputs.append("distances and positions of eye-aligned facial landmarks")
    if recipe.others:
        inputs.append(count(len(recipe.others), "per-frame measurement"))
    source = "" if kind in ("frame table", "features") else f" from {kind}"
    if recipe.rest:
        views.append("relative to the person's neutral face")
    if recipe.quantiles:
        views.append("relative to the person's other frames")
    if recipe.reaches:
        views.append("over neighbouring frames")
    sentences = [
        f"Each AU was predicted by Gaussian-kernel ridge regression on {' and '.join(inputs)}"
        f"{source}, taken {in_prose(views)}. Settings were tuned on the training data alone."
    ]
    if _codes_informed_others(study):
        sentences.append(
            "Where a frame was coded in part, its codes informed the other AUs through a latent "
            f"regression Bayesian network ({LRBN})."
        )
    learned = [column for column in model.aus if column not in model.unlearned]
    if model.timing is not None and occurrence_columns(learned):
        sentences.append(
            "Occurrence was linked over time, and to nearby hand codes, by a two-state "
            f"conditional random field ({CRF})."
        )
    if model.timing is not None and intensity_columns(learned):
        sentences.append(
            "Intensity was smoothed over time, and tied to nearby hand codes by an "
            "Ornstein-Uhlenbeck bridge."
        )
    return sentences


def _codes_informed_others(study: "Study") -> bool:
    """Whether a frame has both a code and a guess among the AUs of the network."""
    prior, labels = study.model.prior, study.labels
    aus = [study.model.aus[k] for k in prior.columns]
    coded = labels[[f"{au}_coded" for au in aus]].to_numpy().any(axis=1)
    p = labels.loc[coded, [f"{au}_p" for au in aus]].to_numpy()
    return prior.strength > 0 and bool(((p > 0) & (p < 1)).any())


def _testing(study: "Study", tasks: list[Task]) -> list[str]:
    verdict, tested = study.assessment, [task for task in tasks if task.is_tested]
    if not tested:
        return ["The accuracy of these labels could not be tested."]
    unit = UNITS[verdict.held_out]
    held_out = f"cross-validation over {unit}s"
    if verdict.held_out != "subjects":
        held_out += ", which says nothing about new people"
    n_frames = {BETWEEN: verdict.coverage.between, UNSEEN: verdict.coverage.unseen}
    sizes = {task: f" ({count(n, 'frame')})" if n else "" for task, n in n_frames.items()}
    openings = {
        BETWEEN: f"Accuracy within {reach_of(study)} of a hand code{sizes[BETWEEN]} was "
        "estimated by hiding codes and refitting.",
        UNSEEN: f"Accuracy without the help of nearby codes{sizes[UNSEEN]} was estimated by "
        f"{held_out}.",
        EVENTS: "In the same cross-validation, an event counted as found if it overlapped a coded "
        "one by at least half of their union.",
    }
    sentences = []
    for task in tasks:
        if task.is_tested:
            sentences += [
                openings[task.name],
                *(p.mean_sentence() for p in task.panels if len(p.tested)),
            ]
            if task.name == UNSEEN:
                sentences += filter(None, (panel.coder_sentence() for panel in task.panels))
        elif task.name == BETWEEN:
            sentences.append("Accuracy between hand codes could not be tested.")
        elif task.name == UNSEEN:
            sentences.append("Accuracy without the help of nearby codes could not be tested.")
    measures = {panel.metric for task in tested for panel in task.panels if len(panel.tested)}
    if "icc" in measures:
        sentences.append("The intraclass correlation (ICC) was ICC(3,1).")
    return [
        *sentences,
        f"These scores' intervals came from a bootstrap over {unit}s, widened for small samples.",
    ]
