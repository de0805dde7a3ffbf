"""Files that are not what they are given as."""

import sys

import numpy as np
import pytest
import soundfile
from capture_files import noise, read

import doa_sbl as ds

SOUND = {"array": "uca:4:3", "unit": "cm", "speed": 343}
OCTAVE = "# Created by Octave\n# name: x\n# type: complex matrix\n# rows: 1\n# columns: 2\n (1,0) (0,1)\n"


@pytest.mark.parametrize(("kind", "word", "scale"), [("ri16", "<i2", 32768), ("rf32", "<f4", 1)])
@pytest.mark.parametrize("name", ["a.raw", "a"])
def test_headerless_sound_is_led_to_its_type_and_rate(tmp_path, name, kind, word, scale):
    words = (noise(8000, 4).real / 8 * scale).astype(word)
    words.tofile(tmp_path / name)
    with pytest.raises(ds.InputError, match=f"--sample-type: {kind} for real"):
        read(tmp_path / name, **SOUND)
    with pytest.raises(ds.InputError, match=r"real.*--sample-rate"):
        read(tmp_path / name, sample_type=kind, **SOUND)
    (block,), _ = read(tmp_path / name, sample_type=kind, sample_rate=8000, **SOUND)
    np.testing.assert_array_equal(block.data[0].T * scale, words)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.mat", OCTAVE.encode(), "Octave's own text format.*save -v7"),
        ("a.txt", OCTAVE.encode(), "Octave's own text format.*save -v7"),
        ("a.dat", OCTAVE.encode(), "Octave's own text format.*save -v7"),
        ("05-Jan-2024_10h00m00s,IQ_433.920MHz,DOA_120.0.iq", noise(400).tobytes(), "one antenna"),
        ("renamed.iq", noise(400).tobytes(), "one antenna"),
        ("a.cfg", b"sensorStart\n", "--radar-config"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_given_as_a_capture(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ds.InputError, match=advice):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.cfg", b"channelCfg 15 3 0\nadcCfg 2 1\nchirpCfg 0 0 0\n", "--radar-config"),
        ("a.cfg", b"mics = (\n { mu = ( 0.1, 0.0, 0.0 ); },\n { mu = ( 0.0, 0.1, 0.0 ); }\n);\n", "x_m,y_m,z_m"),
        ("a.json", b'{"format": "doa-sbl settings", "version": 1}', "--settings"),
        ("a.cf32", np.ones(8, "c8").tobytes(), "a capture, not an array"),
    ],
    ids=["radar", "tracker", "settings", "capture"],
)
def test_given_as_an_array(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ds.InputError, match=advice):
        ds.load_array(tmp_path / name)


def test_a_sound_file_with_a_name_outside_ascii(tmp_path, monkeypatch):
    path = tmp_path / "Küche 録音.wav"
    soundfile.write(path, np.zeros((8000, 4)), 8000)
    assert len(read(path, **SOUND)[0]) == 1
    # On Windows, soundfile reaches such a name only when it is given as text.
    names = []
    monkeypatch.setattr(soundfile, "info", lambda name: names.append(name) or 1 / 0)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ds.InputError):
        read(path, **SOUND)
    assert names == [str(path)]
