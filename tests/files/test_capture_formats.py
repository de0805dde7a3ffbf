import contextlib
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
import soundfile
from capture_files import azimuths, kraken_frame, noise, read, samples, scene, write_mat73, write_sigmf
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from arrays.layouts import ula
from doa_sbl.files.captures import read_capture, save_capture
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.capture import open_capture
from doa_sbl.sources.description import describe_capture

DATA = scene().astype(np.complex64)
PAIRS = np.ascontiguousarray(DATA.T).view(np.float32)


def write_hdf5(path, data, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/iq", data=data, **options).attrs["sample_rate"] = 1e6
        file["positions"] = np.zeros((4, 3))


def write_text(path, data, cell, separator=",", header=""):
    path.write_text(header + "\n".join(separator.join(cell.format(value) for value in row) for row in data.tolist()))


WRITERS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, data: np.save(path, np.asfortranarray(data)),
    "swapped.npy": lambda path, data: np.save(path, data.T.astype(">c16")),
    "pairs.npy": lambda path, data: np.save(path, np.stack([data.real, data.imag], axis=-1)),
    "plain.npz": lambda path, data: np.savez(path, x=data, angles=np.arange(4.0), fs=1e6),
    "packed.npz": lambda path, data: np.savez_compressed(path, I=data.real, Q=data.imag),
    "v5.mat": lambda path, data: savemat(path, {"x": data, "label": "run 1"}),
    "struct.mat": lambda path, data: savemat(path, {"run": {"x": data.T, "fs": 1e6}}, do_compression=True),
    "v4.mat": lambda path, data: savemat(path, {"x": data}, format="4"),
    "cell.mat": lambda path, data: savemat(path, {"c": np.array(["a", data, True], object)}),
    "v73.mat": lambda path, data: write_mat73(path, x=data),
    "plain.h5": write_hdf5,
    "chunked.h5": lambda path, data: write_hdf5(path, data.T, compression="gzip"),
    "numpy.txt": np.savetxt,
    "numpy.dat": lambda path, data: np.savetxt(path, data.T),
    "matlab.csv": lambda path, data: write_text(path, data, "{0.real!r}{0.imag:+}i"),
    "pandas.csv": lambda path, data: write_text(path, data.T, "{}", header="0,1,2,3\n"),
    "columns.csv": lambda path, _: np.savetxt(path, PAIRS, delimiter=","),
    "named.csv": lambda path, data: write_text(
        path, np.c_[np.arange(200), data.imag.T, data.real.T], "{!r}", ";", "time (s);Q1;Q2;Q3;Q4;I1;I2;I3;I4\n"
    ),
    "raw.cf32": lambda path, data: data.T.tofile(path),
    "raw.bin": lambda path, data: data.T.tofile(path),
    "a.sigmf-meta": lambda path, data: write_sigmf(path, data.T),
    "a.iqf": lambda path, data: path.write_bytes(kraken_frame(data)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_scene_in_every_format(tmp_path, name):
    WRITERS[name](tmp_path / name, DATA)
    np.testing.assert_array_equal(samples(tmp_path / name), DATA)
    assert azimuths(tmp_path / name) == pytest.approx([-20, 35], abs=0.2)
    assert all(text for _, text in describe_capture(tmp_path / name, Settings()))


@pytest.mark.parametrize(
    "ending", [".npy", ".npz", ".mat", ".h5", ".csv", ".txt", ".sigmf", ".iqf", ".cf32", ".cs16", ".cu8"]
)
def test_saved_captures_read_back(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    save_capture(path, DATA[None], ula(4))
    has_array = ending in (".npz", ".mat", ".h5", ".sigmf")
    assert azimuths(path, None if has_array else "ula:4") == pytest.approx([-20, 35], abs=0.2)


def test_raw_files_by_channel_and_in_runs(tmp_path):
    for channel, number in enumerate((1, 2, 10, 11)):
        DATA[channel, : 200 - channel].tofile(tmp_path / f"rx{number}.cf32")
    np.testing.assert_array_equal(samples(tmp_path / "rx{ch}.cf32"), DATA[:, :197])
    DATA.reshape(4, -1, 25).swapaxes(0, 1).tofile(tmp_path / "runs.cf32")
    np.testing.assert_array_equal(samples(tmp_path / "runs.cf32", interleave=25, snapshots=40), DATA)


def test_numbered_columns_are_put_in_order(tmp_path):
    write_text(tmp_path / "a.csv", DATA[[2, 0, 3, 1]].T, "{}", header="rx10,rx1,rx11,rx2\n")
    np.testing.assert_array_equal(samples(tmp_path / "a.csv"), DATA)


def test_mat_arrays_equal_scipys(tmp_path):
    values = np.arange(-5, 19).reshape(2, 3, 4)
    variables = {f"as_{kind}": values.astype(kind) for kind in ("i1", "u2", "i4", "i8", "f4", "f8", "c8")}
    for is_compressed in (False, True):
        savemat(tmp_path / "a.mat", variables, do_compression=is_compressed)
        found = read_capture(tmp_path / "a.mat", Settings()).variables
        for name, expected in variables.items():
            np.testing.assert_array_equal(found[name].samples.read(1, 1, 3), expected[:, 1:], strict=True)


def test_signed_16_bit_pairs(tmp_path):
    words = np.array([(20000, 0), (0, 20000), (-20000, 0), (0, -20000)], "<i2")
    words.tofile(tmp_path / "a.cs16")
    words.tofile(tmp_path / "a.bin")
    np.save(tmp_path / "a.npy", words)
    np.savetxt(tmp_path / "a.csv", words, "%d", ",", header="I,Q")
    for name in ("a.cs16", "a.npy", "a.csv", write_sigmf(tmp_path / "a", words[None], "ci16_le")):
        assert azimuths(tmp_path / name) == pytest.approx([30], abs=0.01)
    with pytest.raises(OpenQuestionError, match="--sample-type"):
        read(tmp_path / "a.bin")
    assert azimuths(tmp_path / "a.bin", sample_type="int16") == pytest.approx([30], abs=0.01)


def test_clipping_is_named(tmp_path):
    words = np.zeros((100, 4, 2), "<i2")
    words[5:9, 3, 1], words[7, 1, 0] = -32768, 32767
    words.tofile(tmp_path / "a.cs16")
    notes = read(tmp_path / "a.cs16")[1]
    assert "Channel 3 (from 0) clips" in notes
    assert "Channel 1" not in notes


def test_sound_is_wideband_and_keeps_its_unit(tmp_path):
    sound = noise(20_000, 4).real / 8
    soundfile.write(tmp_path / "a.wav", sound, 8000, "PCM_24")
    blocks, _ = read(tmp_path / "a.wav", "ula:4:5", unit="cm", speed=343)
    assert [block.data.shape for block in blocks] == [(2, 4, 8000), (1, 4, 4000)]
    assert {(b.kind, b.sample_rate, b.array.unit, b.array.frequency) for b in blocks} == {
        ("wideband", 8000, "cm", None)
    }
    np.testing.assert_allclose(blocks[0].data[1], sound[8000:16000].T, atol=1e-6)


def test_sound_file_of_i_and_q_must_be_declared(tmp_path):
    soundfile.write(tmp_path / "a.wav", PAIRS, 48000, "FLOAT")
    with pytest.raises(OpenQuestionError, match="--iq"):
        read(tmp_path / "a.wav")
    assert azimuths(tmp_path / "a.wav", iq="pairs") == pytest.approx([-20, 35], abs=0.2)


def test_public_mat_samples(shared):
    folder = shared / "data/formats"
    for name in ("6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"):
        found = samples(folder / f"testcomplex_{name}.mat", "ula:9")
        np.testing.assert_allclose(found[:, 0], np.exp(1j * np.pi / 4 * np.arange(9)), atol=1e-12)
    for name in ("v6", "v7", "v7.3"):
        found = samples(folder / f"matjl_{name}_complex.mat", "ula:7")
        assert found[:, 0].tolist() == [1, -1, 1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j, 1j]
    path = folder / "matjl_v7.3_array.mat"
    assert list(read_capture(path, Settings()).variables) == ["a1x2", "a2x1", "a2x2", "a2x2x2"]
    found = samples(path, "ula:2", variable="a2x2x2", axes="mlf", sample_rate=2)
    assert found.tolist() == [[1, 3, 1, 2], [4, 2, 3, 4]]


def test_public_wav_samples(shared):
    from scipy.io import wavfile

    for path in (shared / "data/formats").glob("*.wav"):
        with pytest.warns() if "wavex" in path.name else contextlib.nullcontext():
            rate, words = wavfile.read(path)
        scale = 1 if words.dtype.kind == "f" else 2.0 ** (8 * words.itemsize - 1)
        (block,), _ = read(path, f"ula:{words.shape[1]}:0.1", unit="m")
        np.testing.assert_array_equal(block.data[0].T, words / scale - (words.dtype.kind == "u"))
        assert block.sample_rate == rate


@pytest.mark.parametrize("name", ["plain.npy", "plain.npz", "v5.mat", "v73.mat", "plain.h5", "a.iqf"])
def test_cut_files_are_refused(tmp_path, name):
    WRITERS[name](tmp_path / name, DATA)
    content = (tmp_path / name).read_bytes()
    for size in (0, 7, 130, len(content) // 2):
        (tmp_path / name).write_bytes(content[:size])
        with pytest.raises(CaptureError):
            read(tmp_path / name)


def test_absurd_headers_and_pickles(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<c8", "fortran_order": False, "shape": (4, 10**15)})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (4, 10**13), "c8", chunks=(4, 10))
    np.save(tmp_path / "b.npy", np.array([{}]), allow_pickle=True)
    for name, message in (("a.npy", "cut off"), ("a.h5", "too small"), ("b.npy", "never loaded"), ("c.npy", "no such")):
        with pytest.raises(CaptureError, match=message):
            read(tmp_path / name)


@pytest.mark.parametrize(
    "name", ["plain.npy", "packed.npz", "v5.mat", "cell.mat", "a.sigmf-meta", "a.iqf", "matlab.csv", "raw.bin"]
)
@given(edits=st.lists(st.tuples(st.integers(0, 250), st.binary(max_size=3), st.integers(0, 3)), min_size=1, max_size=3))
def test_damaged_files_give_frames_or_a_message(tmp_path, name, edits):
    WRITERS[name](tmp_path / name, DATA[:, :70])
    content = bytearray((tmp_path / name).read_bytes())
    for place, new, removed in edits:
        content[place : place + removed] = new
    (tmp_path / name).write_bytes(content)
    with contextlib.suppress(CaptureError):
        describe_capture(tmp_path / name, Settings())
        read(tmp_path / name)


JSON = st.recursive(
    st.none() | st.integers(-2, 300) | st.floats() | st.text("cf32_le", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["point", "azimuth", "version"]), inner)
    ),
)
FIELDS = "core:num_channels core:sample_rate core:offset core:trailing_bytes core:dataset core:sample_start "
FIELDS += "core:frequency core:header_bytes core:datetime spatial:channel_index spatial:element_geometry "
FIELDS += "spatial:phase_offset spatial:aperture_bearing doa_sbl:frames"


@given(*[st.dictionaries(st.sampled_from(FIELDS.split()), JSON, max_size=2)] * 2)
def test_any_sigmf_fields_give_frames_or_a_message(tmp_path, fields, capture):
    path = write_sigmf(tmp_path / "a", DATA.T, captures=[{"core:sample_start": 0}, capture], **fields)
    for array in (None, "ula:4"):
        with contextlib.suppress(CaptureError):
            describe_capture(path, Settings(array=array))
            read(path, array)


@pytest.mark.parametrize(
    "name", ["plain.npy", "plain.npz", "packed.npz", "v5.mat", "struct.mat", "plain.h5", "raw.cf32", "a.iqf"]
)
def test_large_files_are_read_in_pieces(tmp_path, name):
    data = np.tile(DATA, 5000)
    WRITERS[name](tmp_path / name, data)
    tracemalloc.start()
    with open_capture(tmp_path / name, Settings(array="ula:4", dc="keep", snapshots=200)) as source:
        is_right = [(block.data == DATA).all() for block in source.blocks()]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert is_right == [True] * 16
    assert peak < data.nbytes / 2


def test_a_small_npy_loads_no_other_library(tmp_path):
    np.save(tmp_path / "a.npy", DATA)
    code = "import sys, doa_sbl as ds; list(ds.open_source(sys.argv[1], ds.Settings(array='ula:4')).blocks());"
    code += "print({'scipy.io', 'scipy.fft', 'h5py', 'sigmf', 'soundfile'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.npy"], text=True).strip() == "set()"


def test_what_cannot_be_saved(tmp_path):
    for name, data in (("a.xyz", DATA[None]), ("a.npy", DATA), ("a.wav", DATA[None]), ("a.sigmf.gz", DATA[None])):
        with pytest.raises(InputError):
            save_capture(tmp_path / name, data, ula(4))
    assert not list(tmp_path.iterdir())
