"""The walkthroughs' widgets: controls beside a picture that follows them."""

from aurepro.widgets.explorer import Explorer, stamp
from aurepro.widgets.methods import face_sliders, hidden_switches, measurement_switches, mlml_knobs
from aurepro.widgets.timeline import coding_timeline

__all__ = [
    "Explorer",
    "coding_timeline",
    "face_sliders",
    "hidden_switches",
    "measurement_switches",
    "mlml_knobs",
    "stamp",
]
