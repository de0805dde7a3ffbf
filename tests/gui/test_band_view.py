import numpy as np
import pytest
from band_scenes import CARRIER, RADIUS, RATE, heard
from PySide6.QtGui import QColor
from window_rig import RIGHT, click, drag, pixel, set_up, shows

RING = {"array": f"uca:5:{RADIUS}", "unit": "m", "frequency": CARRIER, "sample_rate": RATE}


@pytest.fixture
def capture(tmp_path):
    emitters = (-6e5, 2e5, 20, -60), (1e5, 5e4, 25, 40), (7e5, 1e5, 20, 150)
    np.save(path := tmp_path / "band.npy", heard(np.random.default_rng(0), *emitters))
    return path


def test_a_scan_ties_signals_to_bearings_and_a_click_picks_one(open_window, capture):
    window = open_window(capture, **RING)
    set_up(window, scan="")
    shows(window, [432.4, 433.1, 433.7], "frequency_hz", 0.005)
    band, bearings = window.plots.band, window.plots.direction
    for megahertz, azimuth in ((432.4, -60), (433.1, 40), (433.7, 150)):
        shade = band.grab().toImage().pixelColor(pixel(band, megahertz, band.box.viewRange()[1][0] + 5))
        place, image = pixel(bearings, azimuth, window.picture.top_db - 40), bearings.grab().toImage()
        row = [image.pixelColor(place.x() + step, place.y()) for step in range(-2, 3)]
        assert max(row, key=QColor.saturation).hue() == pytest.approx(shade.hue(), abs=25)
    click(band, 433.1, -10)
    shows(window, [40])
    click(band, 433, -10, RIGHT)
    shows(window, [-60, 40, 150])


def test_a_channel_is_dragged_in_radio_frequencies(open_window, capture):
    window = open_window(capture, **RING)
    drag(window.plots.band, (433.6, -10), (433.8, -10))
    shows(window, [150])
    assert window.session.settings.channel_offset == pytest.approx(7e5, abs=1e4)
    assert np.mean(window.plots.band.box.viewRange()[0]) == pytest.approx(433, abs=0.005)
