"""A source that may be straight overhead has a chance azimuth, which nothing may show as a bearing."""

from xml.etree import ElementTree

import numpy as np

import doa_sbl as ds
from doa_sbl.files.kraken_app import XML
from doa_sbl.gui.running.spectrum import Spectrum
from doa_sbl.gui.running.waterfall import COLUMNS, Waterfall
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.pipeline.bearing_history import points_of
from doa_sbl.plots.bearings import rows_figure


def hum_and_talker(*, talker=True):
    rows = {"frame": [0, 0], "time_s": [0, 0], "azimuth_deg": [-120, 90], "elevation_deg": [89, 10]}
    rows |= {"power_db": [0, -5], "snr_db": [20, 15], "azimuth_std_deg": [180, 1], "bearing_deg": [120, 270]}
    return Results({name: np.array(values[: 1 + talker], float) for name, values in rows.items()}, 1)


def test_the_waterfall_marks_only_the_talker():
    none, waterfall = np.empty((0, 2)), Waterfall()
    spectrum = Spectrum("sbl", np.arange(-179.0, 181), np.zeros(1), np.zeros((1, 360)), None, none, none, none, [])
    waterfall.advance(Block(np.zeros((1, 4, 8)), ds.ula(4), 0), hum_and_talker(), 1.0)
    waterfall.set_beam(spectrum, 0.0, 10.0, 1)
    assert set(np.flatnonzero(waterfall.marks.any(axis=0))) == {COLUMNS * 3 // 4 - 1, COLUMNS * 3 // 4}


def test_plots_over_time_show_only_the_talker():
    assert points_of(hum_and_talker())[:, 2].tolist() == [90]
    assert rows_figure(hum_and_talker().columns).axes[0].collections[0].get_offsets()[:, 1].tolist() == [90]


def test_a_map_gets_only_the_talker(tmp_path):
    for name, talker in (("both", True), ("hum", False)):
        with ds.open_outputs(kraken_app=str(tmp_path / name), position="48,11") as outputs:
            results = hum_and_talker(talker=talker)
            results.columns["utc_s"] = results.columns["time_s"]
            outputs.add("room", results)
    assert float(ElementTree.parse(tmp_path / "both" / XML).findtext("DOA")) == 90
    assert not (tmp_path / "hum" / XML).exists()
