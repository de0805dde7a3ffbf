import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.model.typed import as_text, from_text


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("frequency", "433.92M", 433_920_000),
        ("frequency", " 77 GHz", 77e9),
        ("frequency", "433.92mhz", 433_920_000),
        ("frequency", "2.4e9 Hz", 2.4e9),
        ("sample_rate", "44.1k", 44_100),
        ("channel_offset", "-200 kHz", -200e3),
        ("band", "500:7k", (500, 7000)),
        ("band", "-0.4M:0.4M", (-4e5, 4e5)),
        ("azimuth", "-60:60", (-60, 60)),
        ("snapshots", "1024.0", 1024),
        ("snapshots", "1e3", 1000),
        ("channels", "0, 4-2;7.0", (0, 4, 3, 2, 7)),
        ("unit", "MM", "mm"),
    ],
)
def test_values_as_people_type_them(name, text, value):
    assert from_text(name, text) == value


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("frequency", "433,92M", "not a frequency"),
        ("speed", "3k", "not a number"),
        ("snapshots", "10.5", "not a whole number"),
        ("snapshots", "inf", "not a whole number"),
        ("band", "0.5:7kHz", "one end or for both"),
    ],
)
def test_what_is_unclear_is_refused(name, text, cause):
    with pytest.raises(ValueError, match=cause):
        from_text(name, text)


@given(st.integers(1, 10**11))
def test_a_frequency_survives_the_window(hertz):
    assert from_text("frequency", as_text(float(hertz))) == from_text("frequency", f"{hertz / 1e6:.6f}M") == hertz


def test_the_command_line_python_and_array_files_agree(tmp_path):
    array = ds.ula(4, 1.9, unit="MM", frequency=77e9)
    np.save(tmp_path / "a.npy", np.exp(2j * np.pi * 1.9e-3 * 77e9 / 299_792_458 * 0.5 * np.arange(4)))
    (tmp_path / "a.json").write_text(
        '{"version": "1", "positions": [0, 1.9, 3.8, 5.7], "frequency": "77 GHz", "unit": "MM"}'
    )
    np.testing.assert_allclose(ds.load_array(tmp_path / "a.json", unit="Mm").positions, array.positions)
    options = ["--array", "ula:4:1.9", "--unit", "MM", "--frequency", "77 GHz", "--snapshots", "1.0"]
    run = CliRunner().invoke(main, ["estimate", str(tmp_path / "a.npy"), *options])
    assert float(run.stdout.splitlines()[-1].split(",")[3]) == pytest.approx(30, abs=0.01)
