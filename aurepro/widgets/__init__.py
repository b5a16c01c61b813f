"""The walkthroughs' widgets: controls beside a picture that follows them."""

from aurepro.widgets.explorer import Explorer, stamp
from aurepro.widgets.methods import face_sliders, hidden_switches, measurement_switches, mlml_knobs

__all__ = [
    "Explorer",
    "face_sliders",
    "hidden_switches",
    "measurement_switches",
    "mlml_knobs",
    "stamp",
]
