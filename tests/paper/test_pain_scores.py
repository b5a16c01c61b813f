import numpy as np
import pytest

from aurepro import compare, load_database
from aurepro.data.frames import SCORE, au_column, au_of, intensity_columns, landmark_columns
from aurepro.runtime.parallel import workers
from tests.paper.cells import run_cells


@pytest.mark.slow
def test_the_study_learns_from_scores_as_compare_does(tmp_path):
    frames = load_database("pain", "simulated")
    frames = frames[frames["subject"].isin(frames["subject"].unique()[:2])]
    codes = frames[intensity_columns(frames)]
    scores = codes.rename(columns=lambda name: au_column(au_of(name), SCORE)) + 0.25
    frames = frames.drop(columns=[*landmark_columns(frames), "PSPI"]).join(scores)
    frames.to_csv(tmp_path / "pain-scores.csv.gz", index=False)
    study = run_cells("studies/pain_scores", data=tmp_path).query("metric == 'mse'")
    with workers(1):
        rows = compare({}, frames, "lrbn/table_4", database="pain").query("metric == 'mse'")
    assert (study.query("method == 'detector'")["measured"] == 0).all()
    np.testing.assert_allclose(study.query("method != 'detector'")["measured"], rows["measured"])
