import hashlib
import json
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import sigmf
from capture_files import azimuths, half_wave_geometry, noise, read, samples, scene, write_sigmf

from arrays.calibration import Calibration
from arrays.layouts import uca, ula
from doa_sbl.files.array_files import save_array
from doa_sbl.files.captures import capture_files, capture_writer, save_capture
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.description import describe_capture

DATA = scene().astype("<c8")
PLACED = {"core:sample_start": 0, "core:frequency": 1e9, "spatial:element_geometry": half_wave_geometry(1e9)}


@pytest.mark.parametrize(
    ("name", "word"), [("ci16_le", "<i2"), ("ci16_be", ">i2"), ("cu8", "u1"), ("ci8", "i1"), ("cu32_le", "<u4")]
)
def test_integer_types_read_as_the_package_reads_them(tmp_path, name, word):
    limits = np.iinfo(word)
    words = np.random.default_rng(0).integers(limits.min, limits.max, (50, 4, 2)).astype(word)
    path = write_sigmf(tmp_path / "a", words, name)
    np.testing.assert_allclose(samples(path), sigmf.fromfile(path)[:].T, atol=1e-6)


def test_own_geometry_needs_no_array(tmp_path):
    path = write_sigmf(tmp_path / "a", DATA.T.astype(">c8"), "cf32_be", [PLACED], core__sample_rate=1e6)
    assert azimuths(path, None) == pytest.approx([-20, 35], abs=0.3)
    assert read(path, None)[0][0].array is read(path.with_suffix(".sigmf-data"), None)[0][0].array


def test_segments_retune_skip_calibration_and_have_headers(tmp_path):
    captures = [
        PLACED | {"core:sample_start": 1000, "core:header_bytes": 32},
        {"core:sample_start": 1049, "spatial:calibration": {"caltype": "tone"}},
        {"core:sample_start": 1099, "core:frequency": 2e9},
    ]
    path = write_sigmf(tmp_path / "a", DATA.T, captures=captures, core__sample_rate=100, core__offset=1000)
    blocks, notes = read(path, None, dc="keep")
    assert [(block.array.frequency, block.time_s[0]) for block in blocks] == [(1e9, 0), (2e9, 0.99)]
    np.testing.assert_array_equal(blocks[0].data[0], DATA[:, 1:50])
    np.testing.assert_array_equal(blocks[1].data[0], DATA[:, 100:])
    assert "calibration" in notes


def write_collection(folder, *, is_old=False):
    streams = []
    for channel in (2, 0, 3, 1):
        capture = {"core:sample_start": 0, "core:frequency": 1e9, "spatial:phase_offset": 40 * channel}
        data = (DATA[channel, :, None] * np.exp(1j * np.radians(40 * channel))).astype("<c8")
        path = write_sigmf(
            folder / f"ch{channel}", data, captures=[capture], spatial__channel_index=channel, spatial__num_elements=4
        )
        stream = {"name": path.stem, "hash": hashlib.sha512(path.read_bytes()).hexdigest()}
        streams.append(list(stream.values()) if is_old else stream)
    collection = {"core:streams": streams, "spatial:element_geometry": half_wave_geometry(1e9)}
    (folder / "all.sigmf-collection").write_text(json.dumps({"collection": collection}))
    return folder / "all.sigmf-collection"


@pytest.mark.parametrize("is_old", [False, True])
def test_collections(tmp_path, is_old):
    path = write_collection(tmp_path, is_old=is_old)
    np.testing.assert_allclose(samples(path, None), DATA, atol=1e-4)
    assert set(capture_files(path)) == set(tmp_path.iterdir())
    assert "changed" not in read(path, None)[1]
    with pytest.raises(CaptureError, match="sigmf-collection"):
        read(tmp_path / "ch1.sigmf-meta")


@pytest.mark.parametrize("ending", ["", ".gz", ".xz", ".zip"])
def test_archive_of_a_collection(tmp_path, ending):
    path = tmp_path / f"all.sigmf{ending}"
    members = capture_files(write_collection(tmp_path))
    with zipfile.ZipFile(path, "w") if ending == ".zip" else tarfile.open(path, "w:" + ending[1:]) as archive:
        for member in members:
            (archive.write if ending == ".zip" else archive.add)(member, f"{member.stem}/{member.name}")
    np.testing.assert_allclose(samples(path, None), DATA, atol=1e-4)


def test_archive_of_unrelated_recordings_asks_which(tmp_path):
    with tarfile.open(tmp_path / "two.sigmf", "w") as archive:
        for name, gain in (("a", 1), ("b", 2)):
            for member in capture_files(write_sigmf(tmp_path / name, gain * DATA.T)):
                archive.add(member, member.name)
    with pytest.raises(OpenQuestionError, match=r"a, b.*--variable"):
        read(tmp_path / "two.sigmf")
    np.testing.assert_array_equal(samples(tmp_path / "two.sigmf", variable="b"), 2 * DATA)


def test_clockwise_135_is_azimuth_minus_135_and_compass_45(tmp_path):
    annotation = {"core:sample_start": 0, "spatial:signal_azimuth": 10, "spatial:signal_bearing": {"azimuth": 135}}
    path = write_sigmf(tmp_path / "a", DATA.T, "cf32_le", [PLACED | {"spatial:aperture_azimuth": 270}], [annotation])
    assert dict(describe_capture(path, Settings()))["Stated signal"] == "azimuth -135°, compass 45°"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"core__datatype": "cf16_le"}, "no sample type"),
        ({"core__sample_rate": "fast"}, "core:sample_rate must be"),
        ({"core__num_channels": 10**12}, "no samples"),
        ({"core__dataset": "../elsewhere.bin"}, "outside"),
        ({"core__dataset": "absent.bin"}, "absent.bin is missing"),
    ],
)
def test_bad_metadata(tmp_path, fields, message):
    with pytest.raises(CaptureError, match=message):
        read(write_sigmf(tmp_path / "a", DATA.T, **fields))


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf"])
def test_the_package_reads_what_is_written(tmp_path, name):
    save_capture(tmp_path / name, DATA[None], ula(4, 150, unit="mm", frequency=1e9), 2e6)
    recording = sigmf.fromfile(tmp_path / name)
    recording.validate()
    np.testing.assert_array_equal(recording[:].T, DATA)
    assert recording.get_global_field("core:sample_rate") == 2e6
    assert recording.get_captures()[0]["spatial:element_geometry"][1] == {"point": [0, 0.15, 0]}


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf"])
def test_a_recording_replays_as_it_was(tmp_path, name):
    ring = uca(4, 10, unit="cm", frequency=1e9)
    first = Block(noise(3, 4, 100) + 5, ring, time_s=np.array([2, 2.05, 2.1]), sample_rate=1e4)
    blocks = [
        first.part(0, 1),
        first.part(1, 3),
        replace(first, time_s=first.time_s + 7),
        Block(noise(2, 4, 1), ring.at(2e9), time_s=np.array([0, 1.0]), sample_rate=500),
        Block(np.eye(4, dtype=complex)[None], ula(4), kind="covariance", n_snapshots=9, time_s=np.array([3.0])),
    ]
    with capture_writer(tmp_path / name, settings=Settings(conjugate=True)) as writer:
        for block in blocks:
            writer.write(block)
    for options in ({}, {"conjugate": True}):
        replayed, _ = read(tmp_path / name, None, **options)
        for found, block in zip(replayed, [first, *blocks[2:]], strict=True):
            np.testing.assert_array_equal(found.data, block.data)
            np.testing.assert_array_equal(found.array.positions, block.array.positions)
            np.testing.assert_allclose(found.time_s, block.time_s)
            assert (found.kind, found.n_snapshots) == (block.kind, block.n_snapshots)


def test_a_recording_keeps_its_calibration(tmp_path):
    gains = np.exp(1j * np.radians([0, 40, -70, 110]))
    array = ula(4).calibrated(Calibration(gains)).without([2])
    save_capture(tmp_path / "a.sigmf", gains[:, None] * DATA[None], array)
    assert azimuths(tmp_path / "a.sigmf", None) == pytest.approx([-20, 35], abs=0.5)
    assert read(tmp_path / "a.sigmf", None)[0][0].array.left_out == (2,)


def test_a_filtered_recording_is_not_filtered_again(tmp_path):
    options = {"channel_offset": 2e5, "channel_bandwidth": 5e4, "sample_rate": 1e6}
    noise(60_000, 4).astype("<c8").tofile(tmp_path / "wide.cf32")
    blocks, _ = read(tmp_path / "wide.cf32", **options)
    with capture_writer(tmp_path / "a.sigmf-meta") as writer:
        for block in blocks:
            writer.write(block)
    expected = np.concatenate([frame for block in blocks for frame in block.data], axis=1)
    np.testing.assert_array_equal(samples(tmp_path / "a.sigmf-meta", dc="auto", **options), expected)


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.npy"])
def test_a_recording_survives_an_error_and_an_empty_one_leaves_nothing(tmp_path, name):
    with capture_writer(tmp_path / name, ula(4)):
        pass
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="changed"), capture_writer(tmp_path / name, ula(4)) as writer:
        writer.write(DATA[None])
        writer.write(Block(noise(1, 5, 3), ula(5)))
    np.testing.assert_array_equal(samples(tmp_path / name), DATA)


def test_the_global_index_shows_lost_samples(tmp_path):
    captures = [
        {"core:sample_start": 0, "core:global_index": 5000, "core:datetime": "2024-01-01T00:00:00Z"},
        {"core:sample_start": 100, "core:global_index": 5350, "core:datetime": "2024-01-01T00:00:00Z"},
        {"core:sample_start": 150, "core:global_index": 0},
    ]
    blocks, _ = read(write_sigmf(tmp_path / "a", DATA.T, captures=captures, core__sample_rate=1000), dc="keep")
    assert [block.time_s[0] for block in blocks] == pytest.approx([0, 0.35, 0.4])
    np.testing.assert_array_equal(np.hstack([block.data[0] for block in blocks]), DATA)


def test_the_global_index_aligns_a_collections_channels(tmp_path):
    for channel, (first, lost) in enumerate([(0, 0), (7, 0), (3, 10), (0, 0)]):
        captures = [
            {"core:sample_start": 0, "core:global_index": first},
            {"core:sample_start": 100 - first, "core:global_index": 100 + lost},
        ]
        kept = np.r_[first:100, 100 + lost : 200]
        write_sigmf(tmp_path / f"ch{channel}", DATA[channel, kept, None], captures=captures)
    streams = [{"name": f"ch{channel}"} for channel in range(4)]
    (tmp_path / "a.sigmf-collection").write_text(json.dumps({"collection": {"core:streams": streams}}))
    np.testing.assert_array_equal(samples(tmp_path / "a.sigmf-collection"), DATA[:, np.r_[7:100, 110:200]])


@pytest.mark.parametrize("array", [None, "ula:4"])
def test_an_array_that_is_upside_down(tmp_path, array):
    path = write_sigmf(tmp_path / "a", DATA.T, captures=[PLACED | {"spatial:aperture_rotation": 180}])
    assert azimuths(path, array) == pytest.approx([-35, 20], abs=0.3)


def test_a_roll_is_right_handed_and_a_saved_array_is_not_rolled_twice(tmp_path):
    path = write_sigmf(tmp_path / "a", DATA.T, captures=[PLACED | {"spatial:aperture_rotation": 90}])
    save_array(read(path)[0][0].array, tmp_path / "a.json")
    for array in ("ula:4", str(tmp_path / "a.json")):
        assert read(path, array)[0][0].array.positions[1].tolist() == [0, 0, 0.5]


@pytest.mark.parametrize(("name", "is_optional"), [("spatial", False), ("scrambled", True), ("scrambled", False)])
def test_a_required_extension_must_be_known(tmp_path, name, is_optional):
    declared = [{"name": name, "version": "1.0.0", "optional": is_optional}]
    path = write_sigmf(tmp_path / "a", DATA.T, core__extensions=declared)
    if name == "spatial" or is_optional:
        np.testing.assert_array_equal(samples(path), DATA)
    else:
        with pytest.raises(CaptureError, match="requires the SigMF extension 'scrambled'"):
            read(path)
