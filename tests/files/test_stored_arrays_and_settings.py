"""Files that release 0.1.0 wrote. `expected.json` holds what that release read from the array files."""

import json
from pathlib import Path

import numpy as np
import pytest

import doa_sbl as ds

FOLDER = Path(__file__).parents[1] / "stored/0.1.0/arrays-and-settings"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_array_and_calibration_files_open_whole(name, tmp_path):
    array, expected = ds.load_array(FOLDER / name, frequency=5e9 if name == "ring.csv" else None), EXPECTED[name]
    assert (repr(array), array.calibration and array.calibration.id) == (expected["text"], expected["id"])
    response = array.centred().steering(17)
    np.testing.assert_allclose([response.real, response.imag], [expected["real"], expected["imag"]], atol=1e-8)
    if name.endswith(".json"):
        ds.save_array(array, tmp_path / name)
        assert json.loads((FOLDER / name).read_text()).items() <= json.loads((tmp_path / name).read_text()).items()


@pytest.mark.parametrize("name", ["defaults.settings.json", "all.settings.json"])
def test_settings_files_open_whole(name):
    settings, stored = ds.load_settings(FOLDER / name), json.loads((FOLDER / name).read_text())
    assert (stored.pop("format"), stored.pop("version"), len(stored)) == ("doa-sbl settings", 1, 38)
    for field, value in stored.items():
        assert getattr(settings, field) == (tuple(value) if isinstance(value, list) else value)
