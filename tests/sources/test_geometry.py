import pytest

import doa_sbl as ds
from doa_sbl.sources.geometry import resolve_array


def resolved(array, carrier=None, **settings):
    return resolve_array(ds.Settings(array=array, **settings), None, carrier)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ULA:8:0.4", ds.ula(8, 0.4)),
        ("uca:5:.4", ds.uca(5, 0.4)),
        ("ura:3x2", ds.ura(3, 2)),
        ("coprime:3x5", ds.coprime(3, 5)),
        ("AWR1642BOOST", ds.ula(8)),
    ],
)
def test_names(name, expected):
    assert resolved(name).positions.tolist() == expected.positions.tolist()


def test_the_setting_outranks_the_captures_carrier():
    assert resolved("ula:4:2", 77e9, unit="mm").frequency == 77e9
    assert resolved("ula:4:2", 77e9, unit="mm", frequency=79e9).frequency == 79e9
    assert (resolved("ula:4", 77e9).frequency, resolved("ula:4", 77e9).carrier) == (None, 77e9)


def test_equal_settings_give_the_same_object_until_the_file_changes(tmp_path):
    options = {"unit": "mm", "leave_out": (1,), "distance": 500.0}
    assert resolved("ula:4:2", 77e9, **options) is resolved("ula:4:2", 77e9, **options)
    path = str(tmp_path / "array.json")
    ds.save_array(ds.ula(4), path)
    first = resolved(path)
    assert resolved(path) is first
    ds.save_array(ds.ula(4, 0.4), path)
    assert resolved(path).positions[1, 1] == 0.4


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        (None, {}, "Give --array"),
        ("ula", {}, "neither a layout nor a file"),
        ("x" * 5000, {}, "neither a layout nor a file"),
        ("ula:8", {"frequency": 1e9}, "Add the unit"),
        ("ula:8", {"unit": "mm"}, "needs its spacing in mm"),
        ("ula:8", {"leave_out": (8,)}, "0 to 7"),
        ("awr1642boost", {"unit": "mm"}, "own dimensions"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_settings(name, settings, words):
    with pytest.raises(ds.InputError, match=words):
        resolved(name, **settings)
