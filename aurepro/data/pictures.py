"""A frame's picture: read from its file, or drawn if the frame is simulated."""

import zlib

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from aurepro.data.databases import semaine
from aurepro.data.simulator.drawing import sketch
from aurepro.data.simulator.stand_ins import SIMULATED_PICTURE, semaine_clips
from aurepro.data.simulator.video import PICTURE_SIZE
from aurepro.runtime.arrays import FloatArray
from aurepro.runtime.errors import InputError

OVERSAMPLING = 3  # Pillow's polygons have no antialiasing


def read_picture(image: str) -> FloatArray:
    """The grey levels of the picture that a frame table's `image` names."""
    if image.startswith(SIMULATED_PICTURE):
        return _photograph(image)
    try:
        with Image.open(image) as picture:
            return np.asarray(picture.convert("F"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"The picture {image} cannot be read: {error}") from None


def _photograph(image: str) -> FloatArray:
    """Paint a frame of the simulated SEMAINE, under uneven light and with a sensor's noise."""
    sequence, frame = image.removeprefix(SIMULATED_PICTURE).split("/")
    clips = {clip.sequence: clip for clip in semaine_clips(semaine.EXPRESSIONS)}
    clip, row = clips[sequence], int(frame) - 1
    scale, shift = (OVERSAMPLING * part[row] for part in clip.placement)
    canvas = Image.new("RGB", (OVERSAMPLING * PICTURE_SIZE,) * 2, "grey")
    brush = ImageDraw.Draw(canvas, "RGBA")
    for outline, color, opacity in sketch(clip.take.points[row], clip.take.intensities[row]):
        pixels = scale * (outline @ [1, 1j]) + shift
        paint = (*ImageColor.getrgb(color), round(255 * opacity))
        brush.polygon(pixels.view(float).tolist(), paint)
    grey = np.asarray(canvas.reduce(OVERSAMPLING).convert("F"))
    rng = np.random.default_rng(zlib.crc32(image.encode()))
    light = 0.85 + rng.normal(0, 0.08) * np.linspace(-1, 1, PICTURE_SIZE)
    return (grey * light + rng.normal(0, 1, grey.shape)).round()
