import numpy as np
import pytest
import soundfile

from doa_sbl.files.signal_files import Origin, WavSignal


@pytest.fixture
def sound(tmp_path):
    return WavSignal(tmp_path / "source-1", Origin("täl.wav", 30.0, 0.0, 100.0, None, None))


def test_a_sound_file_keeps_time_with_silence_and_is_whole_after_each_write(sound, tmp_path):
    sound.write(2, np.array([0.5, -2]))
    assert soundfile.read(tmp_path / "source-1.wav")[0].tolist() == [0, 0, 0.5, -2]
    sound.write(5, np.array([0.25]))
    assert soundfile.read(tmp_path / "source-1.wav")[0].tolist() == [0, 0, 0.5, -2, 0, 0.25]
    assert sound.takes(1006)
    assert not sound.takes(1007)


def test_a_late_sound_file_says_when_it_starts(sound, tmp_path):
    sound.write(6000, np.ones(3))
    with soundfile.SoundFile(tmp_path / "source-1.wav") as file:
        assert (file.frames, file.samplerate) == (3, 100)
        assert "azimuth 30.0" in file.comment
        assert file.comment.endswith("from 60 s")
