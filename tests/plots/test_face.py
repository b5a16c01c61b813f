import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from aurepro.data.simulator.face import AUS, face_points
from aurepro.features.landmarks import to_49
from aurepro.plots.face import draw_face, draw_points, region_of


def pixels(aus, region):
    canvas = FigureCanvasAgg(Figure(figsize=(2, 2)))
    draw_face(aus, canvas.figure.add_subplot(), region=region)
    canvas.draw()
    return np.array(canvas.buffer_rgba(), dtype=int)


@pytest.mark.parametrize("au", AUS)
def test_each_au_shows_in_its_region(au):
    change = np.abs(pixels({au: 4}, region_of(au)) - pixels({}, region_of(au))).max(axis=2)
    assert (change > 40).sum() > 100


def test_points_are_drawn_with_y_down_however_often():
    ax = Figure().add_subplot()
    for points in (face_points({}), to_49(face_points({}))):
        assert draw_points(points, ax).yaxis_inverted()
        np.testing.assert_array_equal(ax.collections[-1].get_offsets(), points)


@pytest.mark.parametrize("region", ["face", "lower"])
def test_the_chin_stays_in_the_picture_however_far_the_jaw_drops(region):
    ax = draw_face({"AU25": 5, "AU26": 5, "AU27": 5}, Figure().add_subplot(), region=region)
    lowest = max(path.vertices[:, 1].max() for path in ax.collections[0].get_paths())
    assert lowest < max(ax.get_ylim())
