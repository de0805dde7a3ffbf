"""A recording is whole at every moment, and costs no earlier one."""

import shutil

import numpy as np
import pytest
import sigmf
from batch_scenes import contents

import doa_sbl as ds
from doa_sbl.files import slot
from doa_sbl.files.captures import capture_writer, save_capture, sigmf_writer, writer
from doa_sbl.model.frames import Block

ARRAY = ds.ula(4)
each_format = pytest.mark.parametrize("name", ["a.npy", "a.sigmf-meta", "a.sigmf"])


def frames(count, seed=0, length=5):
    return np.random.default_rng(seed).normal(size=(count, 4, length, 2)).view(complex)[..., 0]


def record(path, data):
    with capture_writer(path, ARRAY) as recording:
        for frame in data:
            recording.write(frame[None])
    return recording


def blocks_of(path):
    with ds.open_source(path, ds.Settings(array="ula:4", dc="keep")) as source:
        return list(source.blocks())


def replayed(path):
    return np.concatenate([block.data for block in blocks_of(path)])


@each_format
def test_a_kill_between_any_two_writes_leaves_the_frames_so_far(tmp_path, name, monkeypatch):
    (live := tmp_path / "live").mkdir()
    times, data, moments = np.array([0, 2, 4, 9, 9.5, 20]), frames(6), []

    def write_and_copy(file, offset, content):
        slot.write_at(file, offset, content)
        moments.append((recording.frames, shutil.copytree(live, tmp_path / str(len(moments)))))

    for module in (writer, sigmf_writer):
        monkeypatch.setattr(module, "write_at", write_and_copy)
    with capture_writer(live / name) as recording:
        for index in range(6):
            recording.write(Block(data[index, None], ARRAY, time_s=times[index, None]))
    assert {count for count, _ in moments} >= {1, 2, 3, 4, 5}
    for count, folder in moments:
        if count:
            found = replayed(folder / name)
            assert len(found) in (count, count + 1)
            np.testing.assert_array_equal(found, data[: len(found)])
            if name != "a.npy":
                found_times = np.concatenate([block.time_s for block in blocks_of(folder / name)])
                np.testing.assert_allclose(found_times, times[: len(found)])


@each_format
@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_full_disk_keeps_every_frame_before_it(tmp_path, name, has_gaps, disk_full_after):
    data, written = frames(3000, length=1), 0
    recording = capture_writer(tmp_path / name)
    with disk_full_after(50_001), pytest.raises(OSError, match=r"holds the \d+ frames"):
        for index, frame in enumerate(data):
            recording.write(Block(frame[None], ARRAY, time_s=np.array([index ** (1.0 + has_gaps)])))
            written += 1
    assert written > 100
    np.testing.assert_array_equal(replayed(tmp_path / name), data[:written])
    assert {path.stem for path in tmp_path.iterdir()} == {"a"}


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf"])
def test_a_recording_with_many_gaps_is_valid_for_the_sigmf_package(tmp_path, name):
    data, times = frames(600), np.arange(600.0) ** 2
    with capture_writer(tmp_path / name) as recording:
        for frame, time_s in zip(data, times, strict=True):
            recording.write(Block(frame[None], ARRAY, time_s=time_s[None]))
    theirs = sigmf.fromfile(tmp_path / name)
    theirs.validate()
    np.testing.assert_array_equal(theirs[:], data.swapaxes(1, 2).reshape(-1, 4))
    np.testing.assert_allclose(np.concatenate([block.time_s for block in blocks_of(tmp_path / name)]), times)


@each_format
def test_an_earlier_recording_is_kept_unless_it_is_the_same(tmp_path, name):
    for seed in (1, 2, 3, 3):
        record(tmp_path / name, frames(3, seed))
    for stem, seed in {"a.old1": 1, "a.old2": 2, "a": 3}.items():
        np.testing.assert_array_equal(replayed(tmp_path / (stem + name[1:])), frames(3, seed))
    assert not list(tmp_path.glob("*old3*"))


@each_format
def test_a_recording_that_never_starts_changes_nothing(tmp_path, name, disk_full_after):
    record(tmp_path / name, frames(3))
    before = contents(tmp_path)
    record(tmp_path / name, [])
    with disk_full_after(100), pytest.raises(OSError):
        record(tmp_path / name, frames(3, 1))
    with disk_full_after(100), pytest.raises(OSError):
        save_capture(tmp_path / name, frames(3, 1), ARRAY)
    assert contents(tmp_path) == before


@each_format
def test_a_name_that_is_held_does_not_stop_a_recording(tmp_path, name, held, caplog):
    record(tmp_path / name, frames(3))
    held(tmp_path / name)
    path = record(tmp_path / name, frames(3, 1)).path
    assert path.name == "a.new1" + name[1:]
    assert path.name in caplog.text
    np.testing.assert_array_equal(replayed(path), frames(3, 1))
    np.testing.assert_array_equal(replayed(tmp_path / name), frames(3))


@each_format
def test_a_capture_can_be_recorded_over_while_it_is_read(tmp_path, name):
    record(path := tmp_path / name, frames(4))
    with ds.open_source(path, ds.Settings(array="ula:4", dc="keep")) as source, capture_writer(path, ARRAY) as doubled:
        for index in range(4):
            doubled.write(2 * next(source.blocks(index, index + 1)).data)
    np.testing.assert_array_equal(replayed(path), 2 * frames(4))
    np.testing.assert_array_equal(replayed(tmp_path / ("a.old1" + name[1:])), frames(4))


def test_a_saved_pair_whose_name_is_held_stays_a_pair(tmp_path, held):
    save_capture(tmp_path / "a.sigmf-meta", frames(2), ARRAY)
    held(tmp_path / "a.sigmf-meta")
    with pytest.raises(PermissionError, match=r"a\.new1"):
        save_capture(tmp_path / "a.sigmf-meta", frames(3, 1, 7), ARRAY)
    np.testing.assert_array_equal(replayed(tmp_path / "a.sigmf-meta"), frames(2))
    np.testing.assert_array_equal(replayed(tmp_path / "a.new1.sigmf-meta"), frames(3, 1, 7))
