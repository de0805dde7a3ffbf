import pytest
from radar_mixer import CONFIG

from doa_sbl.files.radar.config import Adc
from doa_sbl.files.radar.config_files import load_config
from doa_sbl.files.radar.ti_config import parse_config
from doa_sbl.model.errors import InputError

THREE = CONFIG.replace("0 0 0 2\n", "0 0 0 4\nchirpCfg 2 2 0 0 0 0 0 2\n").replace("frameCfg 0 1", "frameCfg 0 2")


def test_the_formulas_of_the_chirp():
    chirp = parse_config(CONFIG.replace("77 40 0 60", "77 40 6 60")).chirp
    assert chirp.shape == (16, 8, 64)
    assert chirp.centre_frequency == pytest.approx(77e9 + 30e12 * (6e-6 + 25.6e-6))
    assert chirp.range_step == pytest.approx(0.09759, rel=1e-4)
    assert chirp.max_velocity == pytest.approx(4.8076, rel=1e-4)
    assert chirp.frame_seconds == pytest.approx(0.05)


def test_gains_are_listed_by_antenna_number_and_not_by_time():
    pairs = " ".join(f"{n} {-n}" for n in range(12))
    chirp = parse_config(f"{THREE}compRangeBiasAndRxChanPhase 0.07 {pairs}").chirp
    assert chirp.transmitters == (0, 2, 1)
    assert chirp.gains == tuple(n - 1j * n for n in (0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7))
    assert chirp.range_bias == 0.07


def test_a_repeated_pattern_is_more_loops():
    text = CONFIG.replace("frameCfg 0 1", "chirpCfg 2 2 0 0 0 0 0 1\nchirpCfg 3 3 0 0 0 0 0 2\nframeCfg 0 3")
    assert parse_config(text).chirp.shape == (32, 8, 64)


def test_old_files_have_no_subframe_in_adcbufcfg():
    assert parse_config(CONFIG.replace("adcbufCfg -1 0 0 1 1", "adcbufCfg 0 1 0 1")).adc == Adc(16, False, True, 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    text = "My radar, 5 µs\n\n" + CONFIG.upper().replace(" ", "\t ").replace("\n", " % é\r\n\r\n")
    (tmp_path / "a.cfg").write_bytes(text.encode(encoding))
    assert load_config(tmp_path / "a.cfg") == parse_config(CONFIG)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dfeDataOutputMode 1", "dfeDataOutputMode 2", "dfeDataOutputMode 1 or 3"),
        ("dfeDataOutputMode 1", "dfeDataOutputMode 3", "no advFrameCfg"),
        ("profileCfg", "chirpComnCfg", "chirp file"),
        ("adcCfg", "bpmCfg -1 1 0 1\nadcCfg", "bpmCfg off"),
        ("adcCfg", "lvdsStreamCfg -1 1 1 1\nadcCfg", "more than ADC samples"),
        ("0 0 0 2\n", "0 0 0 3\n", "mask 3"),
        ("chirpCfg 1 1 0 0 0 0", "chirpCfg 1 1 0 0 0 5", "offsets"),
        ("frameCfg 0 1", "frameCfg 0 2", "chirp 2"),
        ("frameCfg", "% frameCfg", "no frameCfg"),
        ("0 77 40", "0 77,5 40", "Line 6: '77,5'"),
        ("0 77 40", "0 nan 40", "Line 6"),
        ("1250 0 0 30", "1250", "needs 14"),
        ("64 1250", "64 0", "sample rate"),
        ("0 1 16 0", "0 1 16000000 0", "from 1 to 16384"),
        ("adcCfg", "compRangeBiasAndRxChanPhase 0 1 0 1 0 1 0 1 0\nadcCfg", "four pairs"),
    ],
)
def test_what_cannot_be_decoded_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_config(CONFIG.replace(old, new))


def test_a_frame_line_of_eight_numbers_has_the_samples_before_the_period():
    assert parse_config(CONFIG.replace("0 1 16 0 50 1 0", "0 1 16 0 64 50 1 0")) == parse_config(CONFIG)
