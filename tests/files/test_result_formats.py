"""Each format of rows, read back by another library than the one that wrote it."""

import contextlib
import json
import struct
import sys

import duckdb
import numpy as np
import pytest
from batch_scenes import read_rows, save_frames, start, wait_until
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.files import result_files, results_parquet
from doa_sbl.files.result_files import writing_rows
from doa_sbl.model.errors import CaptureError, InputError

ENDINGS = [".jsonl", ".parquet", ".mat"]
NUMBERS = st.floats(-1e9, 1e9) | st.sampled_from([np.nan, np.inf])


def mat_elements(data):
    """The type and content of each element, by MathWorks' description of version 5."""
    while data:
        kind, size = struct.unpack_from("<II", data)
        head, (kind, size) = (4, (kind & 0xFFFF, kind >> 16)) if kind >> 16 else (8, (kind, size))
        yield kind, data[head : head + size]
        data = data[-(-(head + size) // 8) * 8 :]


def mat_matrix(data):
    (_, flags), (_, shape), (_, name), *parts = mat_elements(data)
    if flags[0] == 1:
        return name.decode(), [mat_matrix(cell)[1] for _, cell in parts]
    if flags[0] == 4:
        return name.decode(), parts[0][1].decode()
    assert (flags[0], struct.unpack("<ii", shape)[1]) == (6, 1)  # a column of doubles
    return name.decode(), [None if np.isnan(value) else value for value in np.frombuffer(parts[0][1])]


def read(path):
    """A dict for each row, with None for what is unknown."""
    if path.suffix == ".jsonl":
        return [json.loads(line, parse_constant=pytest.fail) for line in path.read_bytes().splitlines()]
    if path.suffix == ".parquet":
        table = duckdb.connect().read_parquet(str(path))
        return [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]
    if path.suffix == ".mat":
        columns = dict(mat_matrix(content) for _, content in mat_elements(path.read_bytes()[128:]))
        names = columns.pop("captures")
        columns["capture"] = [names[int(place) - 1] for place in columns["capture"]]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [{k: v if k == "capture" else float(v) if v else None for k, v in row.items()} for row in read_rows(path)]


def block(*azimuths, **more):
    return {"frame": np.arange(len(azimuths)), "azimuth_deg": np.array(azimuths, float), **more}


@pytest.mark.parametrize("ending", ENDINGS)
@given(st.lists(st.tuples(st.sampled_from(["NA", "07", 'ü, "b".npy']), st.lists(NUMBERS, max_size=3)), max_size=4))
def test_every_format_holds_what_the_csv_does(tmp_path, monkeypatch, ending, blocks):
    monkeypatch.setattr(results_parquet, "_GROUP_ROWS", 4)
    for name in ("a.csv", "a" + ending):
        with writing_rows(tmp_path / name) as table:
            for capture, values in blocks:
                table.add(capture, block(*values))
    result_files.copy_rows(tmp_path / "a.csv", tmp_path / f"b{ending}")
    expected = read(tmp_path / "a.csv")
    assert len(expected) == sum(len(values) for _, values in blocks)
    assert read(tmp_path / f"a{ending}") == expected == read(tmp_path / f"b{ending}")


@pytest.mark.parametrize("ending", ENDINGS)
def test_estimate_batch_and_python_write_the_same_rows(tmp_path, ending):
    capture = str(save_frames(tmp_path / "in" / "a.npy", [10, -20, 35]))
    for _ in range(2):  # an earlier output is replaced, and is not taken for a capture
        for name in ("rows.csv", "in/rows" + ending):
            run = CliRunner().invoke(main, ["estimate", capture, "--array", "ula:8", "--out", str(tmp_path / name)])
            assert run.exit_code == 0, run.output
        folders = [str(tmp_path / "in"), "--out", str(tmp_path / "run")]
        assert CliRunner().invoke(main, ["batch", *folders, "--array", "ula:8", "--format", ending[1:]]).exit_code == 0
    ds.estimate_capture(capture, "ula:8").save(tmp_path / f"saved{ending}")
    expected = read(tmp_path / "rows.csv")
    assert [row["azimuth_deg"] for row in expected] == pytest.approx([10, -20, 35], abs=0.2)
    for name in ("in/rows", "run/results", "saved"):
        rows = read(tmp_path / (name + ending))
        assert rows == expected
        assert isinstance(rows[0]["frame"], float if ending == ".mat" else int)


def test_a_matlab_capture_is_not_replaced_by_rows(tmp_path):
    from scipy.io import savemat

    savemat(other := tmp_path / "b.mat", {"x": np.ones((8, 3), complex)})
    before, capture = other.read_bytes(), str(save_frames(tmp_path / "a.npy", [10]))
    run = CliRunner().invoke(main, ["estimate", capture, "--array", "ula:8", "--out", str(other)])
    assert (run.exit_code, other.read_bytes()) == (2, before)


@pytest.mark.parametrize("ending", [".parquet", ".mat"])
def test_other_columns_are_refused_and_the_table_goes_on(tmp_path, ending):
    with writing_rows(path := tmp_path / f"a{ending}") as table:
        table.add("a", block(1))
        with pytest.raises(CaptureError, match="range_m"):
            table.add("b", block(2, range_m=np.ones(1)))
        table.add("c", block(3))
    assert [row["capture"] for row in read(path)] == ["a", "c"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_live_file_grows_and_keeps_the_one_before_it(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(result_files, "_COPY_SECONDS", 0.01)
    monkeypatch.setattr(result_files, "_COPY_SHARE", 10)
    (path := tmp_path / f"a{ending}").write_text("earlier")
    with contextlib.suppress(KeyboardInterrupt), writing_rows(path, is_live=True) as table:
        for count in (1, 2):
            table.add("live", block(count))
            wait_until(lambda count=count: path.exists() and len(read(path)) == count, 30)
        table.add("live", block(3))
        raise KeyboardInterrupt
    assert [row["azimuth_deg"] for row in read(path)] == [1, 2, 3]
    assert sorted(one.name for one in tmp_path.iterdir()) == sorted([path.name, f"a.old1{ending}"])


def test_a_kill_leaves_a_valid_parquet_file_and_every_row_beside_it(tmp_path):
    array, path = ["--array", "uca:5:0.4"], tmp_path / "rows.parquet"
    with start("simulate", "zmq://127.0.0.1:0", *array) as server:
        try:
            with start("estimate", server.stderr.readline().split()[1], *array, "--out", path) as client:
                try:
                    wait_until(lambda: path.exists() and read(path))
                    seen = len(read(tmp_path / "rows.parquet.csv"))
                finally:
                    client.kill()
        finally:
            server.kill()
    copied, every = read(path), read(tmp_path / "rows.parquet.csv")
    assert copied == every[: len(copied)]
    assert len(every) >= seen > 0


def test_parquet_without_its_extra_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"doa-sbl\[parquet\]"):
        ds.batch(save_frames(tmp_path / "a.npy", [10]), tmp_path / "run", array="ula:8", formats="parquet")
    assert not (tmp_path / "run").exists()
