"""The estimator's options are defined once, and many frames are shared out in one way."""

import dataclasses
import inspect
import threading

import numpy as np
import plain
import pytest

import doa_sbl as ds
from doa_sbl.estimation.engine import EngineFinder
from doa_sbl.model.settings import estimator_options

LINE = ds.ula(8)


def test_the_signature_shows_every_option_with_the_default_of_the_settings():
    array, *options = inspect.signature(ds.Estimator).parameters.values()
    assert (array.name, array.kind) == ("array", array.POSITIONAL_OR_KEYWORD)
    assert all(option.kind == option.KEYWORD_ONLY for option in options)
    assert {option.name: option.default for option in options} == estimator_options(ds.Settings())


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match="n_source"):
        ds.Estimator(LINE, n_source=1)
    with pytest.raises(TypeError, match="n_source"):
        ds.estimate_wideband(np.ones((4, 4000)), ds.ula(4, 0.05, unit="m", speed=343), sample_rate=8e3, n_source=1)


def test_an_option_cannot_change_under_a_prepared_estimator():
    with pytest.raises(dataclasses.FrozenInstanceError):
        ds.Estimator(LINE).false_alarm = 0.5


@pytest.mark.parametrize("count", [0, 1, 2, 200])
def test_each_frame_is_solved_once_and_the_first_on_the_callers_thread(count, monkeypatch):
    calls, locate = [], EngineFinder.locate

    def counted(self, frames, snapshots):
        calls.append((len(frames), threading.current_thread()))
        return locate(self, frames, snapshots)

    monkeypatch.setattr(EngineFinder, "locate", counted)
    frames = plain.frames(LINE, 20, count=200)[:count]
    assert len(ds.Estimator(LINE).estimate_many(frames, workers=2)) == count
    assert sum(size for size, _ in calls) == count
    assert calls[0] == (min(count, 1), threading.current_thread())
