"""The threads behind the window, with no Qt."""

import contextlib
import queue
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from window_rig import COMPILING_SECONDS, line_frames, until

from arrays.layouts import ula
from doa_sbl.gui.running import live_feed, recent_rows, session
from doa_sbl.gui.running.feed import Delivery, Ledger
from doa_sbl.gui.running.job import Job
from doa_sbl.gui.running.picture import PictureMaker, Viewing
from doa_sbl.gui.running.playback import Playback
from doa_sbl.gui.running.waterfall import Waterfall
from doa_sbl.model.errors import CaptureError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.simulator import Script, Simulator, Stage
from doa_sbl.sources.source import Source

ARRAY = ula(4)


def numbered(first, stop):
    return Block(np.arange(first, stop)[:, None, None] * np.ones((4, 1), complex), ARRAY, first)


class Recording(Source):
    n_frames, frame_seconds = 23, 1e-9

    def blocks(self, start=0, stop=None):
        return (numbered(first, min(first + 5, 23)) for first in range(start, 23, 5))


class Stream(Source):
    def __init__(self, *items):
        super().__init__("stream")
        self.items = queue.SimpleQueue()
        for item in items:
            self.items.put(item)

    def blocks(self, start=0, stop=None):
        for item in iter(self.items.get, None):
            if isinstance(item, Exception):
                raise item
            yield item

    def close(self):
        self.items.put(None)


def test_a_slow_solver_skips_frames_in_the_count_and_stays_recent():
    def slow(block, settings, workers):
        time.sleep(0.05 * len(block))
        return process(block, settings, workers)

    running = session.Session(Stage(Script(frame_rate=200)), slow)
    running.open(None, Settings())
    until(lambda: running.picture, COMPILING_SECONDS)
    until(lambda: running.picture.frame > 300)
    counts = running.counts
    running.close()
    assert counts.skipped > 2 * counts.solved > 0
    assert 0 <= counts.waiting <= 200 * 3 * live_feed.MAX_AGE_SECONDS
    assert (running.counts.waiting, running.counts.failed) == (0, 0)


def test_a_solver_that_waits_for_a_core_in_each_call_still_takes_many_frames_at_once():
    lengths = []

    def kept_waiting(block, settings, workers):
        time.sleep(0.016)
        lengths.append(len(block))
        return process(block, settings, workers)

    with contextlib.closing(session.Session(Stage(Script(frame_rate=5000)), kept_waiting)) as running:
        running.open(None, Settings())
        until(lambda: running.picture, COMPILING_SECONDS)
        until(lambda: len(lengths) > 40)
    assert max(lengths) > 20


@pytest.mark.parametrize(("most", "lengths"), [(7, [7, 3] * 3), (25, [20, 10])])
def test_the_queue_is_bounded_and_each_frame_is_taken_or_skipped(monkeypatch, most, lengths):
    monkeypatch.setattr(live_feed, "MAX_BYTES", numbered(0, 30).data.nbytes)
    monkeypatch.setattr(live_feed, "MAX_AGE_SECONDS", np.inf)
    ledger, tapped, taken = Ledger(), [], []
    source = Stream(*(numbered(first, first + 10) for first in range(0, 100, 10)), CaptureError("cut"))
    feed = live_feed.LiveFeed(source, ledger, tapped.append)
    until(lambda: ledger.counts.skipped == 70)
    with pytest.raises(CaptureError, match="cut"):
        while True:
            taken += [delivery.block.data[:, 0, 0] for delivery in [feed.take(most)] if delivery]
    feed.close()
    assert list(map(len, taken)) == lengths
    assert np.concatenate(taken).tolist() == list(range(70, 100))
    assert sum(map(len, tapped)) == ledger.counts.received == 100


@given(st.lists(st.tuples(st.none() | st.integers(-3, 30), st.integers(1, 9)), max_size=20))
def test_playback_gives_consecutive_frames_from_wherever_it_was_sent(moves):
    playback, expected = Playback(Recording("recording"), Ledger(), lambda block: None), 0
    playback.is_looping = True
    for frame, most in moves:
        if frame is not None:
            playback.seek(frame)
            expected = min(max(frame, 0), 22)
        block = playback.take(most).block
        assert 1 <= len(block) <= most
        assert block.data[:, 0, 0].tolist() == list(range(expected, expected + len(block)))
        expected = (expected + len(block)) % 23


def test_a_stream_that_fails_with_its_first_frames_gives_way_to_what_ran_before(monkeypatch):
    monkeypatch.setattr(session, "open_source", lambda *_: Stream(CaptureError("five channels")))
    running = session.Session()
    running.open(None, Settings(array="ula:8"))
    until(lambda: running.picture, COMPILING_SECONDS)
    running.open("mock://stream", Settings())
    until(lambda: running.notices and running.job.capture is None and running.picture)
    running.close()
    assert "five channels" in running.notices[0].text
    assert running.settings.array == "ula:8"


def test_only_the_latest_detections_are_kept_and_the_export_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(recent_rows, "MAX_ROWS", 7)
    log = recent_rows.RecentRows("capture")
    for frame in range(10):
        log.add(numbered(frame, frame + 1), Results({"frame": np.full(2, frame), "azimuth_deg": np.ones(2)}, 1))
    assert "14 older ones are no longer kept" in log.export(tmp_path / "rows.csv")
    frames = np.loadtxt(tmp_path / "rows.csv", delimiter=",", skiprows=1, usecols=1)
    assert frames.tolist() == [7, 7, 8, 8, 9, 9]


def test_nothing_that_runs_needs_qt():
    code = "import sys, doa_sbl.gui.running.calibrating; sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_closing_waits_for_a_file_but_not_for_a_compilation():
    compiling, compiled, saved = threading.Event(), threading.Event(), []
    running = session.Session(solve=lambda *_: (compiling.set(), compiled.wait(60)), patience=0)
    running.save(lambda: (time.sleep(0.1), saved.append(True))[1])
    running.open(None, Settings())
    running.close()
    assert saved
    assert compiling.wait(30)
    assert running.is_stuck
    compiled.set()
    until(lambda: not running.is_stuck)


def test_a_picture_speaks_of_twins_only_if_its_own_frame_has_some():
    frames = line_frames([90, 10], snapshots=4, noise=1e-4)
    settings, block = Settings(array="ula:8", n_sources=1), Block(frames, ula(8, 0.6))
    results = process(block, settings)
    assert any("twin" in note for note in results.notes)
    feed = Playback(Simulator(settings, Stage()), Ledger(), print)
    job = Job(None, settings, feed, Ledger(), recent_rows.RecentRows(""), Waterfall())
    job.recent.add(delivery := Delivery(block, 0.0, 0.1))
    assert not any("Ambiguous" in note for note in PictureMaker(process).make(job, delivery, results, Viewing()).notes)
