"""`AUCoder`: the coder as a scikit-learn estimator on frame tables."""

from pathlib import Path
from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator

from aurepro.coder.examples import gather_examples
from aurepro.coder.learner import learn_model
from aurepro.coder.model import Model
from aurepro.coder.storage import read_model, write_model
from aurepro.data.codes import Codes, Tables
from aurepro.data.frames import intensity_columns, occurrence_columns
from aurepro.data.join import join_codes, name_subjects
from aurepro.evaluation import mean_metric
from aurepro.features.table import FeatureTable
from aurepro.features.views import choose_recipe
from aurepro.runtime.arrays import check_number
from aurepro.runtime.errors import InputError


class AUCoder(BaseEstimator):
    """Learn AU occurrence and intensity from some coded frames, and label the others.

    Each frame is compared with the same person's other frames, so pass whole subjects to the
    methods that predict.

    Parameters
    ----------
    random_state : int, default=0
        Seeds the inner folds and the sampling of frames.

    Attributes
    ----------
    columns_ : list of str
        The measurement columns that it reads.
    aus_ : list of str
        The code columns that it writes, such as `AU12` and `AU12_intensity`.
    unlearned_ : dict
        The code columns that it leaves empty, each with the reason.
    model_ : Model
        All that was learned, as the model file holds it.
    """

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, measurements: pd.DataFrame, codes: Codes | Tables) -> Self:
        """Learn from the coded frames.

        Parameters
        ----------
        measurements : DataFrame
            A frame table, such as `read_measurements` returns. Codes in it are never features.
        codes : path or DataFrame, a list of them, or what `read_codes` returns
            Coding sheets or events. `read_codes` takes `watched` and `fps`, where they need them.

        Returns
        -------
        AUCoder
            This coder, fitted.
        """
        check_number("random_state", self.random_state, 0, whole=True)
        joined, seed = join_codes(measurements, codes), int(self.random_state)
        table = FeatureTable(joined.frames, choose_recipe(joined.frames))
        return self._keep(learn_model(gather_examples(table, joined.codes, seed), seed))

    def predict(
        self, measurements: pd.DataFrame, codes: Codes | Tables | None = None
    ) -> pd.DataFrame:
        """Label every frame.

        Parameters
        ----------
        measurements : DataFrame
            A frame table, measured as the training frames were.
        codes : optional
            As for `fit`. Its cells are kept, and inform the other AUs of their frames.

        Returns
        -------
        DataFrame
            A column for each of `aus_`, with the index of `measurements`. It is NaN where no
            label can be given, as in a frame with no usable face.
        """
        return self._label(measurements, codes)[self.aus_].astype(float)

    def predict_proba(
        self, measurements: pd.DataFrame, codes: Codes | Tables | None = None
    ) -> pd.DataFrame:
        """Give the calibrated probability that each AU is present.

        Parameters
        ----------
        measurements, codes : DataFrame
            As for `predict`.

        Returns
        -------
        DataFrame
            A column for each AU, to three decimals, with the index of `measurements`.
        """
        labels, aus = self._label(measurements, codes), occurrence_columns(self.aus_)
        return labels[[f"{au}_p" for au in aus]].set_axis(aus, axis=1).astype(float).round(3)

    def score(self, measurements: pd.DataFrame, codes: Codes | Tables) -> float:
        """Label the frames without their codes, and compare the two.

        Parameters
        ----------
        measurements, codes : DataFrame
            As for `fit`, and of other people than `fit` saw.

        Returns
        -------
        float
            F1, averaged over the AUs; with intensities alone, the mean ICC. An AU that the coder
            could not learn counts as absent.
        """
        joined = join_codes(measurements, codes)
        labels = self.predict(joined.frames).fillna(dict.fromkeys(self.unlearned_, 0))
        shared = labels.columns.intersection(joined.codes.columns)
        for metric, aus in (("f1", occurrence_columns(shared)), ("icc", intensity_columns(shared))):
            if aus:
                return mean_metric(metric, joined.codes[aus], labels[aus])
        raise InputError(f"The codes have none of the coder's AUs, {', '.join(self.aus_)}.")

    def save(self, path: str | Path) -> None:
        """Write the model as arrays and JSON. Every later release can open it.

        Parameters
        ----------
        path : str or Path
            The file to write, such as `model.npz`.
        """
        write_model(self._model(), Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open a saved model. No code in the file is ever run.

        Parameters
        ----------
        path : str or Path
            A file that `save` or `aurepro complete` wrote.

        Returns
        -------
        AUCoder
            A fitted coder.
        """
        model = read_model(Path(path))
        return cls(model.seed)._keep(model)

    def _keep(self, model: Model) -> Self:
        self.model_, self.columns_ = model, model.recipe.columns
        self.aus_, self.unlearned_ = model.aus, model.unlearned
        return self

    def _model(self) -> Model:
        if not hasattr(self, "model_"):
            raise InputError("This AUCoder is not fitted yet. Call fit, or use AUCoder.load.")
        return self.model_

    def _label(self, measurements: pd.DataFrame, codes: Codes | Tables | None) -> pd.DataFrame:
        model = self._model()
        if codes is None:
            return model.label(model.features_of(name_subjects(measurements)))
        joined = join_codes(measurements, codes)
        return model.label(model.features_of(joined.frames), joined.codes)
