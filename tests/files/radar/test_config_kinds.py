"""Chirp files, Studio's JSON, and the parts of a .cfg beyond transmitters that take turns."""

import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from radar_files import span, studio_device, studio_json, write_infineon
from radar_mixer import CONFIG, small_chirp

import doa_sbl as ds
from arrays.boards import board, listed_geometry
from doa_sbl.files.radar.chirp_file import as_text
from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.config_files import is_config, load_config, parse
from doa_sbl.files.radar.ti_config import parse_config
from doa_sbl.model.errors import InputError, OpenQuestionError

TYPED = {
    **{"start_frequency": "77 GHz", "slope": "30 MHz/\N{MICRO SIGN}s", "sample_rate": "1250 ksps", "samples": 64.0},
    **{"loops": "16", "Chirp_Seconds ": "100us", "transmitters": "0, 1"},
}
BPM = CONFIG.replace("0 0 0 1\n", "0 0 0 3\n").replace("0 0 0 2\n", "0 0 0 3\n") + "bpmCfg -1 1 0 1\n"
DDM = CONFIG.replace("frameCfg 0 1", "chirpCfg 0 5 0 0 0 0 0 15\nddmPhaseShiftAntOrder 0 2 3 1\nframeCfg 0 5")
ADVANCED = CONFIG.replace("Mode 1", "Mode 3") + (
    "profileCfg 1 77 10 0 40 0 0 10 1 32 1000 0 0 30\nchirpCfg 2 3 1 0 0 0 0 3\nbpmCfg 0 0 0 1\nbpmCfg 1 1 2 3\n"
    "advFrameCfg 3 0 0 1 0\nsubFrameCfg 0 0 0 2 16 20 0 1 1 20\nsubFrameCfg 1 0 2 2 8 30 0 1 1 30\n"
    "subFrameCfg 2 0 0 1 4 5 0 2 1 10\n"
)
GEOMETRY = (1, 0, 1, 1, 1, 2, 1, 3, 0, 2, 0, 3, 0, 4, 0, 5, 1, 4, 1, 5, 1, 6, 1, 7, 1, 8, 1, 9, 1, 10, 1, 11, 0.5, 0.8)


def of_json(fields, subframe=None):
    return parse(json.dumps(fields).encode(), subframe)


def of_studio(*devices, subframe=None):
    return parse(studio_json(*devices).encode(), subframe)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_chirp_file_as_people_type_it(tmp_path, encoding):
    (tmp_path / "a.json").write_bytes(json.dumps(TYPED, ensure_ascii=False).encode(encoding))
    assert ds.load_chirp(tmp_path / "a.json") == small_chirp()
    assert is_config(tmp_path / "a.json")


def test_version_1_of_the_chirp_file():
    text = """{"format": "doa-sbl chirp", "version": 1, "start_frequency": 77e9, "slope": 30e12, "sample_rate": 1.25e6,
    "samples": 64, "loops": 16, "chirp_seconds": 1e-4, "transmitters": [1, 0], "receivers": [2], "adc_start": 2e-6,
    "frame_seconds": 0.05, "range_bias": 0.07, "gains": [[0, 1], "-1+2i"], "phase_steps": [0, 180], "phase_bits": 6,
    "half_band": false, "real_samples": true, "bits": 12}"""
    config = parse(text.encode())
    assert config.adc == Adc(12, is_real=True)
    assert config.chirp == small_chirp(
        **{"transmitters": (1, 0), "receivers": (2,), "adc_start": 2e-6, "frame_seconds": 0.05, "range_bias": 0.07},
        **{"gains": (1j, -1 + 2j), "phase_steps": (0, 180), "phase_bits": 6, "half_band": True},
    )


@given(st.floats(1e9, 3e11), st.floats(-1, 1), st.complex_numbers(max_magnitude=9), st.sampled_from([None, (0, 120)]))
def test_a_saved_chirp_comes_back_the_same(start, bias, gain, steps):
    chirp = small_chirp(start_frequency=start + 2e9, range_bias=bias, gains=(gain,) * 8, phase_steps=steps)
    assert parse(as_text(chirp).encode()).chirp == chirp


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start_frequency": 77}, 'start_frequency of 77 .* "77 GHz"'),
        ({"slope": 30}, 'slope of 30 .* "30 MHz/us"'),
        ({"sample_rate": 1250}, "sample_rate of 1250"),
        ({"Chirp_Seconds ": 100}, "chirp_seconds of 100"),
        ({"slope": "30 MHz"}, "In 'slope'"),
        ({"slope": "30,5 MHz/us"}, "decimal point"),
        ({"loops": 1.5}, "whole"),
        ({"loops": None}, "does not give loops"),
        ({"loop": 4}, "no field 'loop'"),
        ({"half_band": "maybe"}, "neither true nor false"),
        ({"receivers": [0, 1, 1]}, "each once"),
        ({"receivers": ["0-9999"] * 4000}, "more than"),
        ({"gains": [1, 2]}, "each of the 8"),
        ({"frame_seconds": "3 ms"}, "chirps take 0.0032 s"),
        ({"range_bias": 70}, "Give it in m"),
        ({"bits": 9}, "12, 14 or 16"),
        ({"version": 2}, "newer doa-sbl"),
        ({"format": "doa-sbl settings"}, "--settings"),
        ({"configUsed": "x"}, r"\.mmwave\.json"),
    ],
)
def test_a_faulty_chirp_file_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        of_json(TYPED | change)


def test_a_file_that_is_cut_short_or_huge_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text(studio_json(studio_device([1, 2]))[:900])
    with pytest.raises(InputError, match=r"a\.json.*not valid JSON"):
        load_config(path)
    for text, message in [("", "empty"), ("// mine\n" + json.dumps(TYPED), "not valid JSON")]:
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            load_config(path)
    with path.open("wb") as file:
        file.truncate(1 << 32)
    with pytest.raises(InputError, match="larger than 2 MiB"):
        load_config(path)


def test_studios_json_gives_what_the_same_cfg_does():
    assert of_studio(studio_device([1, 2])) == parse_config(CONFIG)


def test_studios_lanes_and_order_of_i_and_q():
    device = studio_device([1])
    device["rawDataCaptureConfig"]["rlDevDataFmtCfg_t"] = {"iqSwapSel": 1, "chInterleave": 0}
    device["rawDataCaptureConfig"]["rlDevLaneEnable_t"] = {"laneEn": "0xF"}
    assert of_studio(device).adc == Adc(q_first=True, lanes=4)


def test_a_cascades_chips_are_numbered_on_in_any_order_of_the_file():
    config = of_studio(studio_device([4, 1, 0], number=1), studio_device([0, 0, 2], number=0))
    assert (config.chirp.transmitters, config.chirp.receivers, config.board) == ((5, 3, 1), tuple(range(8)), None)


def test_studios_bpm_and_phase_shifts():
    flips = [{"rlBpmChirpCfg_t": span(1) | {"constBpmVal": "0xC"}}]
    assert of_studio(studio_device([3, 3], rlBpmChirps=flips)) == parse_config(BPM)
    shifts = [span(n) | {f"tx{k}PhaseShift": -16 * n * k % 64 for k in range(3)} for n in range(4)]
    device = studio_device([7] * 4, rlRfPhaseShiftCfgs=[{"rlRfPhaseShiftCfg_t": shift} for shift in shifts])
    assert of_studio(device).chirp.phase_steps == (0, 90, 180)


def test_studios_subframes():
    rows = [
        {"chirpStartIdx": first, "numOfChirps": count, "numLoops": 8, "forceProfileIdx": 0}
        | {"numOfBurst": 1, "numOfBurstLoops": 1, "subFramePeriodicity_msec": 20.0}
        for first, count in [(0, 2), (2, 1), (0, 0), (0, 0)]
    ]
    sequence = {"numOfSubFrames": 2, "forceProfile": 0, "subFrameCfg": [{"rlSubFrameCfg_t": row} for row in rows]}
    device = studio_device([1, 2, 4], waveformType="advancedFrameChirp", rlAdvFrameCfg_t={"frameSeq": sequence})
    config = of_studio(device, subframe=1)
    assert (config.chirp.transmitters, config.adc.others, config.delay) == ((2,), (2 * 8 * 64, 0), 0.02)


@pytest.mark.parametrize(
    ("device", "message"),
    [
        (studio_device([1], waveformType="continuousWave"), "continuousWave"),
        (studio_device([1], rlProfiles={}), "rlProfiles is no list"),
        (studio_device([1], rlFrameCfg_t={}), "no chirpStartIdx"),
        (studio_device([1], loops="many"), "numLoops is 'many'"),
        (studio_device([3]), "mask 3"),
        (studio_device([1, 1], rlBpmChirps=[{"rlBpmChirpCfg_t": span(1) | {"constBpmVal": "0x3"}}]), "change their"),
        (studio_device([3] * 4, rlBpmChirps=[{"rlBpmChirpCfg_t": span(2, 3) | {"constBpmVal": "0xC"}}]), "even steps"),
    ],
)
def test_what_studio_sets_and_cannot_be_decoded_is_refused(device, message):
    with pytest.raises(InputError, match=message):
        of_studio(device)


@pytest.mark.parametrize(
    ("mask", "last", "transmitters", "steps"),
    [(15, 5, (0, 2, 3, 1), (0, 60, 120, 180)), (7, 3, (0, 2, 1), (0, 90, 180)), (9, 5, (0, 3), (0, 120))],
)
def test_ddm_has_the_bands_of_tis_demo(mask, last, transmitters, steps):
    chirp = parse_config(DDM.replace("0 0 0 15", f"0 0 0 {mask}").replace("frameCfg 0 5", f"frameCfg 0 {last}")).chirp
    assert (chirp.transmitters, chirp.phase_steps) == (transmitters, steps)
    assert chirp.loops * chirp.loop_chirps == 16 * (last + 1)


def test_ddms_gains_go_by_phase_step_with_the_imaginary_part_first():
    pairs = " ".join(f"{n} 1" for n in range(16))
    assert parse_config(f"{DDM}antennaCalibParams {pairs}").chirp.gains == tuple(1 + 1j * n for n in range(16))
    assert parse_config(DDM + "antennaCalibParams" + " 0 1" * 16).chirp.gains is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DDM.replace("frameCfg 0 5", "frameCfg 0 3"), "repeat after 6 chirps"),
        (DDM.replace("Order 0 2 3 1", "Order 0 2 3"), "each of the 2 to 4"),
        (DDM + "antennaCalibParams 0 1 0", "four pairs"),
        (BPM.replace("-1 1 0 1\n", "-1 1 1 0\n"), "in that order"),
        (ADVANCED.replace("subFrameCfg 1", "% "), "no subFrameCfg"),
    ],
)
def test_a_faulty_waveform_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_config(text)


ODD = [None, [], {}, "", "x", True, -1, 0, 0.5, 7, 1e8, 1e300, 10**400, float("nan"), "0xFFFFFFFFFF", [[1]]]


def places(value):
    """Every (container, key) within nested JSON."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("kind", ["chirp", "studio", "cascade", "infineon"])
def test_any_one_odd_value_in_json_is_taken_or_refused_in_words(tmp_path, kind):
    flips = [{"rlBpmChirpCfg_t": span(1) | {"constBpmVal": "0xC"}}]
    text = {
        "chirp": lambda: as_text(small_chirp(gains=(1j,) * 8, phase_steps=(0, 180), phase_bits=6, frame_seconds=1)),
        "studio": lambda: studio_json(studio_device([3, 3], rlBpmChirps=flips)),
        "cascade": lambda: studio_json(studio_device([1, 0]), studio_device([0, 2], 1)),
        "infineon": lambda: (write_infineon(tmp_path, [[]]) / "RadarIfxAvian_00/config.json").read_text(),
    }[kind]()
    fields, refused = json.loads(text), 0
    for holder, key in list(places(fields)):
        kept = holder[key]
        for holder[key] in ODD:
            try:
                chirp = of_json(fields).chirp
                assert np.isfinite([chirp.max_range, chirp.max_velocity, chirp.frame_seconds or 0]).all()
            except InputError:
                refused += 1
        holder[key] = kept
    assert refused > 100


@pytest.mark.parametrize(("text", "subframe"), [(ADVANCED, 1), (DDM + "antennaCalibParams" + " 0 1" * 16, None)])
def test_any_one_odd_number_in_a_cfg_is_taken_or_refused_in_words(text, subframe):
    refused = 0
    for found, odd in itertools.product(re.finditer(r"(?<= )-?\d+", text), ["-2", "0", "0.5", "7", "9e8", ""]):
        try:
            parse_config(text[: found.start()] + odd + text[found.end() :], subframe)
        except InputError:
            refused += 1
    assert refused > 100


def test_each_subframe_has_its_own_profile_and_coding():
    first, second = (parse_config(ADVANCED, number) for number in (0, 1))
    assert first.chirp == replace(parse_config(CONFIG).chirp, frame_seconds=first.chirp.frame_seconds)
    assert (second.chirp.shape, second.chirp.phase_steps) == ((8, 8, 32), (0, 180))
    assert (second.adc.others, second.delay) == ((16 * 2 * 64, 2 * 4 * 64), 0.02)
    assert second.chirp.frame_seconds == pytest.approx(0.06)
    forced = ADVANCED.replace("advFrameCfg 3 0", "advFrameCfg 3 1")
    assert parse_config(forced, 1).chirp.samples == 64


def test_a_subframe_must_be_chosen_and_be_one_burst():
    for number in (None, 3):
        with pytest.raises(OpenQuestionError, match="--subframe 0 or 1 or 2"):
            parse_config(ADVANCED, number)
    with pytest.raises(InputError, match="2 bursts"):
        parse_config(ADVANCED, 2)
    with pytest.raises(InputError, match="no subframe 1"):
        parse_config(CONFIG, 1)


def test_a_subframe_that_is_not_streamed_takes_no_room():
    config = parse_config(ADVANCED + "lvdsStreamCfg -1 0 0 0\nlvdsStreamCfg 1 0 1 0\n")
    assert (config.chirp.samples, config.adc.others) == (32, (0, 0))


def test_tis_example_of_a_listed_geometry_is_its_board():
    positions = listed_geometry(GEOMETRY).positions
    np.testing.assert_allclose(positions[:, 1:], [(c / 2, -0.8 * r) for r, c in np.reshape(GEOMETRY[:-2], (-1, 2))])
    np.testing.assert_allclose(positions, board("awr2944evm").positions)


@pytest.mark.parametrize("numbers", [GEOMETRY[1:], (*GEOMETRY[:-1], 0), (5, *GEOMETRY[1:])])
def test_a_faulty_geometry_matters_only_where_it_is_used(tmp_path, numbers):
    (path := tmp_path / "a.cfg").write_text(f"{CONFIG}antGeometryCfg {' '.join(map(str, numbers))}")
    assert ds.simulate_radar("awr1642boost", path, 2).shape == (16, 8, 64)
    with pytest.raises(InputError, match="antGeometryCfg"):
        ds.simulate_radar(None, path, 2)


@pytest.mark.parametrize(("period", "is_noted"), [(50, True), ("50", True), ("50 s", False), (0.05, False)])
def test_a_bare_frame_period_that_looks_like_milliseconds_is_noted(tmp_path, period, is_noted):
    (path := tmp_path / "chirp.json").write_text(json.dumps(TYPED | {"frame_seconds": period}))
    picture = ds.estimate_radar(np.zeros(ds.load_chirp(path).shape, complex), "awr1642boost", path)
    assert any('"50 ms"' in note for note in picture.notes) == is_noted


def test_save_chirp_names_the_order_of_its_arguments(tmp_path):
    with pytest.raises(InputError, match="a Chirp and then a path"):
        ds.save_chirp(tmp_path / "chirp.json", small_chirp())
