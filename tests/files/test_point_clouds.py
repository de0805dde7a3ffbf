"""PLY and PCD files, read by plyfile and pypcd4."""

import json

import numpy as np
import pytest
from plyfile import PlyData
from pypcd4 import PointCloud
from radar_mixer import small_chirp

import doa_sbl as ds
from doa_sbl.files.result_files import FORMATS, writing_rows
from doa_sbl.model.errors import InputError

endings = pytest.mark.parametrize("ending", ["ply", "pcd"])


def read(path):
    return PlyData.read(path)["vertex"].data if path.suffix == ".ply" else PointCloud.from_path(path).pc_data


@pytest.fixture
def rows(tmp_path):
    chirp = small_chirp(transmitters=(0, 2, 1), frame_seconds=0.1)
    cubes = [ds.simulate_radar("awr1843boost", chirp, [2, 4], [1, 0], [20, -30], [5, -8], seed=n) for n in range(2)]
    np.save(tmp_path / "cubes.npy", cubes)
    ds.save_chirp(chirp, tmp_path / "chirp.json")
    return ds.estimate_capture(tmp_path / "cubes.npy", "awr1843boost", radar_config=tmp_path / "chirp.json")


@endings
def test_another_reader_finds_every_column(rows, tmp_path, ending):
    for _ in range(2):  # a file of ours is replaced
        rows.save(path := tmp_path / f"points.{ending}")
    points = read(path)
    assert points.dtype.names[:4] == ("x", "y", "z", "capture")
    assert (len(points), points["frame"].dtype.kind, points["time_s"].tolist()) == (4, "i", [0, 0, 0.1, 0.1])
    for name, values in rows.columns.items():
        np.testing.assert_allclose(points[name[0] if name in ("x_m", "y_m", "z_m") else name], values, atol=1e-5)


@endings
def test_any_name_of_a_capture_stays_in_its_comment(rows, tmp_path, ending):
    names = ["a.bin", "stra\N{LATIN SMALL LETTER SHARP S}e\nend_header\nDATA ascii\n.bin"]
    with writing_rows(path := tmp_path / f"points.{ending}") as table:
        for name in names:
            table.add(name, rows.columns)
    assert read(path)["capture"].tolist() == [0] * 4 + [1] * 4
    lines = [line for line in path.read_bytes().split(b"\n") if b' capture 1 "' in line]
    assert [json.loads(line.split(b" ", 3)[3]) for line in lines] == names[1:]


@endings
def test_no_points_make_a_valid_file(rows, tmp_path, ending):
    with writing_rows(path := tmp_path / f"points.{ending}") as table:
        table.add("a", {name: values[:0] for name, values in rows.columns.items()})
    assert len(read(path)) == 0


@endings
def test_points_that_come_live_end_in_one_file(rows, tmp_path, ending):
    with writing_rows(path := tmp_path / f"points.{ending}", is_live=True) as table:
        table.add("a", rows.columns)
    np.testing.assert_allclose(read(path)["y"], rows.columns["y_m"], atol=1e-5)
    assert list(tmp_path.glob("points.*")) == [path]


def test_one_frame_from_python_is_saved_in_every_format(tmp_path):
    chirp = small_chirp()
    picture = ds.estimate_radar(ds.simulate_radar("awr1642boost", chirp, 3, 0, 30, seed=1), "awr1642boost", chirp)
    for ending in [*FORMATS] * 2:
        picture.save(tmp_path / f"a{ending}")
    assert read(tmp_path / "a.pcd")["y"] == pytest.approx([1.5], abs=0.03)


def test_someone_elses_cloud_is_not_replaced(rows, tmp_path):
    PointCloud.from_xyz_points(np.ones((5, 3))).save(tmp_path / "lidar.pcd")
    with pytest.raises(InputError, match="not replaced"):
        rows.save(tmp_path / "lidar.pcd")


def test_bare_directions_are_refused(tmp_path):
    np.save(capture := tmp_path / "a.npy", ds.simulate(ds.ula(8), [10], seed=0))
    with pytest.raises(InputError, match="Only a radar's points"):
        ds.estimate_capture(capture, "ula:8").save(tmp_path / "a.ply")
    with pytest.raises(InputError, match="Only a radar's points"):
        ds.batch(capture, tmp_path / "out", array="ula:8", formats="pcd")
    assert list(tmp_path.iterdir()) == [capture]
