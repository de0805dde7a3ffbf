import numpy as np
import pytest
from capture_files import azimuths, frames, line, noise, read, samples, scene
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from arrays.layouts import ula
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.capture import open_capture
from doa_sbl.sources.description import describe_capture
from doa_sbl.sources.framing import Framer


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, data)
        return path

    return save


def test_a_transposed_file_and_a_matlab_row(saved, tmp_path):
    data = noise(8, 100)
    (block,), notes = read(saved(data.T), "ula:8")
    np.testing.assert_array_equal(block.data[0], data)
    assert "(snapshots, elements)" in notes
    savemat(tmp_path / "x.mat", {"x": [1, 1j, -1, -1j]})
    assert azimuths(tmp_path / "x.mat") == pytest.approx([30])


def test_other_tools_conventions(saved):
    assert azimuths(saved([1, 1j, -1]), "ula:3") == pytest.approx([30])
    assert azimuths(saved([1, -1j, -1]), "ula:3") == pytest.approx([-30])
    assert azimuths(saved([1, -1j, -1]), "ula:3", conjugate=True) == pytest.approx([30])
    steervec = saved([1, 0.0887 + 0.9961j, -0.9843 + 0.1767j])
    assert azimuths(steervec, "ula:3:0.1", unit="m", frequency=1e9, n_sources=1) == pytest.approx([45], abs=0.01)


@given(st.permutations("fml"), st.booleans(), st.sampled_from([None, 1, 2, 7]))
def test_any_order_of_axes(saved, order, is_fortran, length):
    data = noise(5, 4, 6)
    stored = np.array(data.transpose(["fml".index(axis) for axis in order]), order="F" if is_fortran else "C")
    found = frames(saved(stored), axes="".join(order), snapshots=length)
    series = np.concatenate(data, axis=1)
    length = length or 6
    np.testing.assert_array_equal(found, [series[:, at : at + length] for at in range(0, 31 - length, length)])


def test_tails(saved):
    path = saved(noise(4, 2100).astype(np.complex64))
    assert [frame.shape[1] for frame in frames(path)] == [1024, 1024, 52]
    assert len(frames(path, snapshots=1)) == 2100
    (block,), notes = read(path, frame_seconds=0.5, sample_rate=2000)
    assert (block.data.shape, block.data.dtype, block.time_s.tolist()) == ((2, 4, 1000), np.complex64, [0, 0.5])
    assert "Left out 100 snapshots" in notes


def test_frames_do_not_end_where_packets_end(tmp_path):
    data = noise(30, 4).astype(np.complex64)
    data.tofile(tmp_path / "whole.cf32")
    whole = frames(tmp_path / "whole.cf32", snapshots=3)
    np.testing.assert_array_equal(whole, data.reshape(10, 3, 4).swapaxes(1, 2))
    framer = Framer(Settings(snapshots=3), ula(4))
    pieces = np.split(data.T, np.arange(100, data.nbytes, 100) // 32, axis=1)
    np.testing.assert_array_equal([frame for piece in pieces for b in framer.push(piece) for frame in b.data], whole)
    (tmp_path / "cut.cf32").write_bytes(data.tobytes()[:-40])
    (block,), notes = read(tmp_path / "cut.cf32", snapshots=3)
    np.testing.assert_array_equal(block.data, whole[:9])
    assert "56 bytes left over" in notes


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("length", [10, 100])
def test_a_bad_sample_fails_only_its_frame(tmp_path, bad, length):
    data = 10 * line(20, 8) * noise(1000, seed=1) + noise(8, 1000)
    data[3, 2 * length + 7] = bad
    data.T.astype(np.complex64).tofile(tmp_path / "a.cf32")
    (block,), _ = read(tmp_path / "a.cf32", "ula:8", snapshots=length)
    results = process(block, Settings())
    assert (list(results.failed), results.empty) == ([2], 0)


def test_covariances(saved, tmp_path):
    covariance = scene() @ scene().conj().T / 200
    with pytest.raises(OpenQuestionError, match="--snapshots"):
        read(saved(covariance))
    assert azimuths(saved(covariance), snapshots=200) == pytest.approx(azimuths(saved(scene())), abs=0.01)
    savemat(tmp_path / "r.mat", {"R": np.stack([covariance, 2 * covariance, 3 * covariance], -1), "n_snapshots": 200})
    (block,), _ = read(tmp_path / "r.mat")
    assert (block.kind, block.n_snapshots, len(block)) == ("covariance", 200, 3)
    np.testing.assert_array_equal(block.data[1], 2 * covariance)


def test_a_band_makes_iq_wideband(saved):
    options = {"unit": "m", "frequency": 1e9, "sample_rate": 1e6, "band": (-4e5, 4e5)}
    (block,), _ = read(saved(noise(4, 5000)), "ula:4:0.15", **options)
    assert (block.kind, block.sample_rate, block.array.unit, block.array.frequency) == ("wideband", 1e6, "m", 1e9)


def test_open_questions_name_their_setting(saved, tmp_path):
    np.savez(tmp_path / "two.npz", a=noise(4, 9), b=noise(9, 4), c=noise(3, 3))
    halves = np.r_[scene().real, scene().imag]
    for path, options, setting, choices in [
        (saved(noise(4, 4)), {}, "axes", ["ml", "lm"]),
        (saved(noise(4, 5, 6)), {}, "axes", ["mlf", "mfl"]),
        (tmp_path / "two.npz", {}, "variable", ["a", "b"]),
        (saved(halves), {}, "iq", ["pairs", "halves"]),
        (saved(noise(4)), {"array": None}, "array", []),
        (saved(noise(4)), {"array": "ula:4:0.1", "unit": "m"}, "frequency", []),
        (saved(noise(4, 9)), {"frame_seconds": 1}, "sample_rate", []),
    ]:
        with pytest.raises(OpenQuestionError, match="--" + setting.replace("_", "-")) as caught:
            read(path, **options)
        assert (caught.value.setting, caught.value.choices) == (setting, choices)
    np.testing.assert_array_equal(samples(saved(halves), iq="halves"), scene())


@pytest.mark.parametrize(
    "options",
    [
        {"snapshots": 0},
        {"snapshots": 2, "frame_seconds": 1},
        {"axes": "xy"},
        {"channel_offset": 5},
        {"sample_type": "x"},
    ],
)
def test_bad_settings_are_not_the_captures_fault(saved, options):
    with pytest.raises(InputError) as caught:
        read(saved(noise(4, 9)), **options)
    assert not isinstance(caught.value, CaptureError)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [((5, 9), {}, r"4 elements.*\(5, 9\)"), ((4, 0), {}, "no samples"), ((4, 9), {"snapshots": 10}, "do not fill")],
)
def test_captures_that_do_not_fit(saved, shape, options, message):
    with pytest.raises(CaptureError, match=message):
        read(saved(noise(*shape)), **options)


def test_files_share_one_array(saved):
    blocks = read(saved(noise(4, 2100)))[0] + read(saved(noise(4)))[0]
    assert len({id(block.array) for block in blocks}) == 1


def test_description(saved):
    path = saved(noise(3, 4, 9))
    lines = dict(describe_capture(path, Settings()))
    assert lines["Shape"] == "(3, 4, 9) complex128"
    assert "--array" in lines["To read it"]
    assert dict(describe_capture(path, Settings(array="ula:4")))["Frames"] == "3, of 4 elements and 9 snapshots"


@pytest.fixture(scope="module")
def long_capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "a.cf32"
    (noise(132_000, 4) + 2).astype(np.complex64).tofile(path)
    return path


@pytest.mark.parametrize(
    "options", [{}, {"snapshots": 5}, {"channel_bandwidth": 1e5}, {"channel_bandwidth": 9e3, "snapshots": 7}]
)
@given(ends=st.lists(st.floats(0, 1), min_size=2, max_size=2))
def test_a_frame_is_the_same_in_any_range(long_capture, options, ends):
    source = open_capture(long_capture, Settings(array="ula:4", sample_rate=1e6, **options))
    start, stop = sorted(round(end * source.n_frames) for end in ends)
    whole, number = list(source.blocks()), start
    for block in source.blocks(start, stop):
        assert block.first == number
        number += len(block)
        for index in (0, len(block) - 1):
            frame = block[index]
            (same,) = (
                other[frame.number - other.first] for other in whole if 0 <= frame.number - other.first < len(other)
            )
            np.testing.assert_array_equal(frame.data, same.data)
            assert frame.time_s == same.time_s
    assert number == stop


def test_one_snapshot_cannot_show_how_i_and_q_are_ordered(saved):
    path = saved([1, 0, -1, 0, 0, 1, 0, -1.0])
    with pytest.raises(OpenQuestionError, match="--iq"):
        read(path)
    assert azimuths(path, iq="halves") == pytest.approx([30])
    pairs = np.ascontiguousarray(scene().T).view(float)
    np.testing.assert_array_equal(samples(saved(pairs)), scene())


@pytest.mark.parametrize("prefix", ["", "RX"])
def test_rows_follow_their_channel_numbers(tmp_path, prefix):
    rows = "".join(f"{prefix}{row}\n" for row in ["11,0,-1", "10,-1,0", "9,0,1", "8,1,0"])
    (tmp_path / "x.csv").write_text("Channel,re,im\n" + rows)
    assert azimuths(tmp_path / "x.csv") == pytest.approx([30])
