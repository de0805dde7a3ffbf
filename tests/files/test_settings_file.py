import pytest

import doa_sbl as ds


def test_settings_come_back_equal(tmp_path):
    settings = ds.Settings(array="uca:5:0.4", method="sure-z", azimuth=(-60.0, 60.0), snapshots=3, conjugate=True)
    ds.save_settings(settings, tmp_path / "bench.json")
    assert ds.load_settings(tmp_path / "bench.json") == settings


def test_version_1_opens_with_its_array_file_beside_it(tmp_path):
    (tmp_path / "line.csv").write_text("0\n0.5\n")
    text = '{"format": "doa-sbl settings", "version": 1, "array": "line.csv", "n_sources": 2, "elevation": [0, 0]}'
    (tmp_path / "bench.json").write_text(text, encoding="utf-8-sig")
    expected = ds.Settings(array=str(tmp_path / "line.csv"), n_sources=2, elevation=(0, 0))
    assert ds.load_settings(tmp_path / "bench.json") == expected


def test_values_as_people_type_them(tmp_path):
    text = """{"Format": "DOA-SBL settings", "version": "1", "frequency": "77 GHz", "unit": "MM", "snapshots": 1024.0,
    "n_sources": "2", "band": ["0.5k", "7 kHz"], "elevation": 0, "channels": "1-4", "dc": "Keep", "twins": "true"}"""
    (tmp_path / "bench.json").write_text(text)
    expected = {"band": (500, 7000), "elevation": (0, 0), "channels": (1, 2, 3, 4), "dc": "keep", "twins": True}
    expected = ds.Settings(frequency=77e9, unit="mm", snapshots=1024, n_sources=2, **expected)
    assert ds.load_settings(tmp_path / "bench.json") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2}', "newer"),
        ('{"version": "2"}', "newer"),
        ('{"version": "one"}', 'Write "version": 1'),
        ('{"format": "json"}', 'Write "format": "doa-sbl settings"'),
        ('{"format": "doa-sbl array", "positions": [0, 1]}', "an array file. Give it as --array"),
        ('{"sauces": 2}', "sauces"),
        ('{"snapshots": 3.5}', "snapshots"),
        ('{"snapshots": 3, "Snapshots": 4}', "'snapshots' twice"),
        ('{"frequency": "77 GB"}', "not a frequency"),
        ("[", "line 1"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "bench.json").write_text(text)
    with pytest.raises(ds.InputError, match=cause):
        ds.load_settings(tmp_path / "bench.json")
