"""Captures for the tests, written without the package's own writers."""

import json
import struct

import h5py
import numpy as np

from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.capture import open_capture

LIGHT = 299_792_458.0


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(scale=0.5**0.5, size=(*shape, 2)) @ [1, 1j]


def line(azimuth, elements=4):
    return np.exp(1j * np.pi * np.arange(elements) * np.sin(np.radians(azimuth)))[:, None]


def scene(snapshots=200):
    """(4, snapshots) from -20 and 35 degrees."""
    return 10 * (line(-20) * noise(snapshots, seed=1) + line(35) * noise(snapshots, seed=2)) + noise(4, snapshots)


def read(path, array="ula:4", **options):
    """A capture's blocks and its notes as one text."""
    with open_capture(path, Settings(array=array, **options)) as source:
        blocks = list(source.blocks())
        assert sum(map(len, blocks)) == source.n_frames
        return blocks, " ".join([*source.notes, *(note for block in blocks for note in block.notes)])


def frames(path, array="ula:4", **options):
    return [frame for block in read(path, array, **options)[0] for frame in block.data]


def samples(path, array="ula:4", **options):
    return np.concatenate(frames(path, array, **{"dc": "keep"} | options), axis=1)


def azimuths(path, array="ula:4", **options):
    settings = Settings(array=array, **options)
    blocks, _ = read(path, array, **options)
    return np.sort(np.concatenate([process(block, settings).columns["azimuth_deg"] for block in blocks]))


def kraken_frame(data, *, kind=0, carrier=433_000_000, rate=2_400_000, time_ms=0, index=0, clipped=0, synced=1):
    channels, count = data.shape
    header = struct.pack(
        "<II16sIII4xQQQI4xQIIQIII32IIIII768xI",
        *(0x2BF7B95A, kind, b"kraken5", 0, channels, 0, carrier, 2_400_000, rate, count, time_ms, 99, index, 0, 3, 32),
        *(clipped, *[157] * 32, 1, synced, 6, 0, 7),
    )
    return header + data.astype("<c8").tobytes()


def write_sigmf(stem, data, datatype="cf32_le", captures=None, annotations=(), **fields):
    """`data` is (samples, channels) in the file's own type, with a last axis of I and Q for integers."""
    stem.with_suffix(".sigmf-data").write_bytes(data.tobytes())
    top = {"core:datatype": datatype, "core:version": "1.2.0", "core:num_channels": data.shape[1]}
    metadata = {
        "global": top | {name.replace("__", ":"): value for name, value in fields.items()},
        "captures": captures or [{"core:sample_start": 0}],
        "annotations": list(annotations),
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
    return stem.with_suffix(".sigmf-meta")


def half_wave_geometry(carrier, elements=4):
    return [{"point": [0, index * LIGHT / carrier / 2, 0]} for index in range(elements)]


def write_mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file[name] = np.rec.fromarrays([values.T.real, values.T.imag], names="real,imag")
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
