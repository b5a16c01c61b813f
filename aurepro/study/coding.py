"""A study learned and labelled, as the verdict and the advice take it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from aurepro.coder.examples import Examples
from aurepro.coder.learner import learn_model
from aurepro.coder.model import Model
from aurepro.coder.time.clock import clock_of, usual_frame_rate
from aurepro.coder.time.timing import Prediction
from aurepro.data.events import in_order
from aurepro.features.table import FeatureTable
from aurepro.runtime.arrays import BoolArray, FloatArray, Labels


class Coding(NamedTuple):
    """The arrays have a row for each of the table's `rows`."""

    table: FeatureTable
    clock: FloatArray
    follows: BoolArray
    """Whether a frame comes straight after the one before it."""
    given: Labels
    examples: Examples
    model: Model
    prediction: Prediction


def code_table(table: FeatureTable, codes: pd.DataFrame, examples: Examples, seed: int) -> Coding:
    """Learn from the examples, and label every frame. `codes` are row for row with the frames."""
    model = learn_model(examples, seed)
    given, footage = model.given(table, codes), in_order(table.frames)
    follows = footage.follows[np.argsort(footage.rows)][table.rows]
    clock = clock_of(table.people, usual_frame_rate(table.people))
    return Coding(table, clock, follows, given, examples, model, model.predict(table, given))
