"""The live simulator."""

import threading

import numpy as np
import pytest

from doa_sbl.model.settings import Settings
from doa_sbl.sources.simulator import Script, Simulator, Stage, Target


def test_frames_come_in_blocks_and_never_before_their_time():
    stage = Stage(Script(frame_rate=5000), seed=0)
    blocks = []
    for block in Simulator(Settings(), stage).blocks(0, 500):
        assert block.time_s[-1] <= stage.now()
        blocks.append(block)
    assert [block.first for block in blocks] == np.cumsum([0, *map(len, blocks)])[:-1].tolist()
    assert sum(map(len, blocks)) == 500 > 10 * len(blocks)
    assert np.diff(blocks[1].time_s) == pytest.approx(1 / 5000)


def test_the_data_follow_a_steered_and_swaying_source():
    stage = Stage(Script((Target(0),), snr_db=100), seed=0)
    simulator = Simulator(Settings(array="ula:4"), stage)
    stage.change_target(0, azimuth=10, sway=20, period_s=4, elevation=40)  # a line sees no elevation
    block = simulator.draw(stage.script, 0, np.array([0.0, 1.0, 3.0]))
    steps = np.angle(block.data[:, 1, 0] / block.data[:, 0, 0])
    assert np.degrees(np.arcsin(steps / np.pi)) == pytest.approx([10, 30, -10], abs=0.01)
    assert block.truth[:, 0] == pytest.approx(np.array([[10, 0], [30, 0], [-10, 0]]))
    assert np.abs(block.data) == pytest.approx(1e5, rel=1e-3)


def test_with_no_sources_there_is_noise_of_variance_one():
    stage = Stage(Script(()), seed=0)
    block = next(Simulator(Settings(snapshots=2000), stage).blocks())
    assert np.mean(np.abs(block.data) ** 2) == pytest.approx(1, abs=0.03)


def test_closing_from_another_thread_ends_the_frames():
    simulator = Simulator(Settings(), Stage())
    blocks = simulator.blocks()
    next(blocks)
    closer = threading.Thread(target=simulator.close)
    closer.start()
    closer.join()
    assert not list(blocks)
