"""LibreFace."""

from typing import ClassVar

from aurepro.data.columns import plain
from aurepro.data.detectors.adapter import Adapter
from aurepro.data.frames import DETECTED, INTENSITY, OCCURRENCE, SCORE


class LibreFace(Adapter):
    name = "LibreFace"
    first_frame = 0
    guesses: ClassVar = {OCCURRENCE: DETECTED, INTENSITY: SCORE}
    resembles_sheet = True

    def wrote(self, header: tuple[str, ...]) -> bool:
        names = set(map(plain, header))
        marked = bool(names & {"frame_idx", "facial_expression"}) and "x_0" not in names
        return marked and any(name.startswith("au_") for name in names)
