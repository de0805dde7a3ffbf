"""The files of radars' makers, built from their descriptions with none of the product's code."""

import json
import struct

import numpy as np
from radar_mixer import C, antennas, make_chirp, mix, small_chirp

# In half wavelengths at 76.8 GHz, toward the radar's right and up.
_TX_ACROSS, _TX_UP = [11, 10, 9, 32, 28, 24, 20, 16, 12, 8, 4, 0], [6, 4, 1] + [0] * 9
_RX_ACROSS = [11, 12, 13, 14, 50, 51, 52, 53, 46, 47, 48, 49, 0, 1, 2, 3]
CASCADE_TX = np.array([(0, -y, z) for y, z in zip(_TX_ACROSS, _TX_UP, strict=True)]) * C / 76.8e9 / 2
CASCADE_RX = np.array([(0, -y, 0) for y in _RX_ACROSS]) * C / 76.8e9 / 2
CASCADE = small_chirp(
    loops=4, samples=128, sample_rate=2.5e6, slope=3e12, transmitters=range(11, -1, -1), receivers=range(16)
)
# The sweep of 1 GHz starts 3.1125 us before the first sample.
INFINEON = make_chirp(
    **{"start_frequency": 60e9, "slope": 1e9 / 35.1125e-6, "sample_rate": 2e6, "samples": 64, "loops": 64},
    **{"chirp_seconds": 4e-4, "transmitters": (0,), "receivers": (0, 1, 2), "adc_start": 3.1125e-6},
)


def studio_device(masks, number=0, loops=16, samples=64, rate=1250.0, slope=30.0, **more):
    """One chip of a .mmwave.json. The defaults are those of `radar_mixer.CONFIG`."""
    profile = {"profileId": 0, "startFreqConst_GHz": 77.0, "idleTimeConst_usec": 40.0, "adcStartTimeConst_usec": 0.0}
    profile |= {"rampEndTime_usec": 60.0, "freqSlopeConst_MHz_usec": slope, "rxGain_dB": "0x30"}
    profile |= {"numAdcSamples": samples, "digOutSampleRate": rate}
    same = {"startFreqVar_MHz": 0.0, "freqSlopeVar_KHz_usec": 0.0, "idleTimeVar_usec": 0.0, "adcStartTimeVar_usec": 0.0}
    chirps = [span(n) | {"profileId": 0, "txEnable": f"0x{mask:X}"} | same for n, mask in enumerate(masks)]
    setup = {
        "waveformType": "legacyFrameChirp",
        "rlChanCfg_t": {"rxChannelEn": "0xF", "txChannelEn": "0x7", "cascading": 0},
        "rlAdcOutCfg_t": {"fmt": {"b2AdcBits": 2, "b2AdcOutFmt": 1}},
        "rlProfiles": [{"rlProfileCfg_t": profile}],
        "rlChirps": [{"rlChirpCfg_t": chirp} for chirp in chirps],
        "rlFrameCfg_t": span(0, len(masks) - 1) | {"numLoops": loops, "framePeriodicity_msec": 50.0},
        "rlBpmChirps": [],
    }
    capture = {
        "rlDevDataFmtCfg_t": {"iqSwapSel": 0, "chInterleave": 1},
        "rlDevDataPathCfg_t": {"intfSel": 1, "transferFmtPkt0": "0x1", "transferFmtPkt1": "0x0"},
        "rlDevLaneEnable_t": {"laneEn": "0x3"},
    }
    return {"mmWaveDeviceId": number, "rfConfig": setup | more, "rawDataCaptureConfig": capture}


def span(first, last=None):
    return {"chirpStartIdx": first, "chirpEndIdx": first if last is None else last}


def studio_json(*devices):
    return json.dumps({"configGenerator": {"createdBy": "mmWaveStudio"}, "mmWaveDevices": devices}, indent=2)


def cascade_frames(targets):
    """One frame in counts for each target."""
    frames = [mix(CASCADE, CASCADE_TX, CASCADE_RX, [target], 10, seed) for seed, target in enumerate(targets)]
    return np.rint(frames)


def write_cascade(folder, frames, part=0, first=0, without=(), tick=50_000):
    """The files of one part. `without` lists pairs of a chip and a frame that it lost."""
    folder.mkdir(exist_ok=True)
    masks = [[1 << (11 - n) % 3 if (11 - n) // 3 == chip else 0 for n in range(12)] for chip in range(4)]
    devices = [studio_device(masks[chip], chip, 4, 128, 2500.0, 3.0) for chip in range(4)]
    (folder / "drive.mmwave.json").write_text(studio_json(*devices))
    (folder / "drive.setup.json").write_text('{"configUsed": "drive.mmwave.json"}')
    (folder / "drive_LogFile.txt").write_text("1,2,3\n4,5,6\n")
    for chip, name in enumerate(["master", "slave1", "slave2", "slave3"]):
        kept = [n for n in range(len(frames)) if (name, n) not in without]
        own = frames[kept].reshape(len(kept), -1, 16, CASCADE.samples)[:, :, 4 * chip : 4 * chip + 4]
        words = np.stack([own.real, own.imag], axis=-1).swapaxes(2, 3).astype("<i2")  # frame, chirp, sample, RX, IQ
        size = words[0].nbytes
        (folder / f"{name}_{part:04}_data.bin").write_bytes(words.tobytes() + bytes(2 * size))  # room that is not used
        index = struct.pack("<IIIIQ", 0, 1, 0, len(kept), words.nbytes)
        for place, n in enumerate(kept):
            ticks = 7_000_000 + tick * (first + n) + 3 * chip
            index += struct.pack("<HHIHH4IIQQ", 0, 1, 0, 0, 0, 0, 0, 0, 0, size, ticks, place * size)
        (folder / f"{name}_{part:04}_idx.bin").write_bytes(index)
    return folder


def write_infineon(folder, targets, description="BGT60TR13C FMCW Radar Sensor", **changes):
    """A recording with one frame for each list of targets. RX1 lies beside RX3, and RX2 above it."""
    inner = folder / "RadarIfxAvian_00"
    inner.mkdir(parents=True)
    tx, rx = antennas([(0, 0)], 2.5e-3), antennas([(0, 1), (1, 0), (1, 1)], 2.5e-3)
    frames = [mix(INFINEON, tx, rx, each, 4, seed).real.swapaxes(0, 1) for seed, each in enumerate(targets)]
    np.save(inner / "radar.npy", np.rint(np.add(frames, 2048)).astype(np.uint16))
    shape = {"start_frequency_Hz": 60_000_000_000, "end_frequency_Hz": 61_000_000_000, "sample_rate_Hz": 2_000_000}
    shape |= {"num_samples_per_chirp": 64, "num_chirps_per_frame": 64, "rx_antennas": [1, 2, 3], "tx_antennas": [1]}
    shape |= {"chirp_repetition_time_s": 4e-4, "frame_repetition_time_s": 0.08, "mimo_mode": "off"} | changes
    shape = {name: value for name, value in shape.items() if value is not None}
    (inner / "config.json").write_text(json.dumps({"device_config": {"fmcw_single_shape": shape}}, indent=4))
    (inner / "meta.json").write_text(json.dumps({"adc_resolution": 12, "description": description}))
    (inner / "radar_timestamp.csv").write_text("1713876616.1\n1713876616.2\n")
    (folder / "meta.json").write_text('{"ifxdaq_version": "1.0.0"}')
    return folder
