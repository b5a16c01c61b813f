import base64
import io

import numpy as np
import pytest
from PIL import Image

from aurepro import LRBN, OccurrenceBN, widgets
from aurepro.runtime.server import WIDGET_VIEW, drop_live_widgets

AUS = ["AU1", "AU12"]
POINTS = np.random.default_rng(0).normal(size=(80, 2))
LABELS = (POINTS > 0).astype(float)

MAKERS = {
    "face": lambda: widgets.face_sliders({"AU12": 1}),
    "hidden": lambda: widgets.hidden_switches(
        LRBN(2, random_state=0).fit(LABELS[:, [0, 0]]).network_, AUS
    ),
    "measurement": lambda: widgets.measurement_switches(
        OccurrenceBN(LRBN(2, random_state=0)).fit(LABELS, LABELS), AUS, ["AU12"]
    ),
    "mlml": lambda: widgets.mlml_knobs(POINTS, LABELS, AUS, ["x", "y"]),
}


def far_value(control):
    if hasattr(control, "options"):
        return control.options[-1]
    if hasattr(control, "base"):
        return control.base**control.max
    return getattr(control, "max", not control.value)


@pytest.mark.parametrize("name", MAKERS)
def test_every_control_changes_the_picture_and_leaves_no_trace(name):
    explorer = MAKERS[name]()
    first = explorer.picture.value
    for control in explorer.controls:
        before, control.value = control.value, far_value(control)
        assert explorer.picture.value != first, control.description
        control.value = before
        assert explorer.picture.value == first


def test_a_widget_shows_as_a_still_picture_too():
    explorer = MAKERS["face"]()
    shown = explorer._repr_mimebundle_()
    assert WIDGET_VIEW in shown
    still = Image.open(io.BytesIO(base64.b64decode(shown["image/png"])))
    assert len(still.getcolors(2**24)) > 100


def test_a_saved_widget_leaves_its_picture_and_a_progress_bar_leaves_nothing():
    picture = {"data": MAKERS["mlml"]()._repr_mimebundle_()}
    bar = {"data": {WIDGET_VIEW: {"model_id": "a"}, "text/plain": "0 of 3"}}
    cell = {"outputs": [bar, picture, {"text": "printed"}]}
    drop_live_widgets({"cells": [{"source": "prose"}, cell]})
    assert cell["outputs"] == [picture, {"text": "printed"}]
    assert set(picture["data"]) == {"image/png", "text/plain"}
