"""The live window under load: redraws, solved frames, latency and memory.

    xvfb-run -s "-screen 0 1600x900x24" python benchmarks/window.py [--seconds 600]

A redraw is a new picture painted and flushed to the X server. Latency runs from the moment that the oldest frame not
yet on screen was due, to the end of that flush. `--solver-ms 50 --rate 200` is the case of a solver that falls behind.
To explain the worst delay, it also prints the longest garbage collection, and how long an idle process was held up.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from array import array as array_of
from pathlib import Path

import click

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, QSettings, QTimer

from doa_sbl.gui.app import start_qt
from doa_sbl.gui.running.session import Session
from doa_sbl.gui.window import Window
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.simulator import Script, Stage

WITNESS = """
import sys, time
before, longest = time.monotonic(), 0
end = before + float(sys.argv[1])
while before < end:
    time.sleep(0.01)
    now = time.monotonic()
    before, longest = now, max(longest, now - before - 0.01)
print(longest)
"""


class TimedWindow(Window):
    """Qt paints and flushes all that has changed within one update request, so the time after it is what counts."""

    on_screen = None
    paints = None  # rows of the time, the frame shown and when it arrived

    def event(self, event):
        handled = super().event(event)
        if event.type() == QEvent.Type.UpdateRequest and self.paints is not None and self.picture is not self.on_screen:
            self.on_screen = self.picture
            self.paints.extend((time.monotonic(), self.picture.frame, self.picture.arrived))
        return handled


def run_for(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


@click.command(help=__doc__)
@click.option("--seconds", default=20.0, show_default=True)
@click.option("--rate", default=5000.0, show_default=True, help="Frames a second.")
@click.option("--array", default="ula:16", show_default=True)
@click.option("--view", type=click.Choice(["Cartesian", "Polar", "Map"]), default="Cartesian", show_default=True)
@click.option("--solver-ms", default=0.0, help="Slow the solver by this much a frame.")
@click.option("--tracks", is_flag=True)
def main(seconds, rate, array, view, solver_ms, tracks):
    def slowed(block, settings, workers):
        time.sleep(len(block) * solver_ms / 1000)
        return process(block, settings, workers)

    app, session = start_qt(), Session(Stage(Script(frame_rate=rate), seed=0), slowed if solver_ms else process)
    with tempfile.TemporaryDirectory() as folder:
        window = TimedWindow(session, QSettings(str(Path(folder) / "window.ini"), QSettings.Format.IniFormat))
        window.setGeometry(0, 0, 1600, 900)
        window.choose_view(view)
        window.show()
        session.open(None, Settings(array=array, tracks=tracks))
        while window.picture is None and (session.is_busy or session.job):
            run_for(0.1)
        if window.picture is None:
            raise click.ClickException(f"Nothing runs with the array {array}.")
        run_for(min(seconds, 2))
        witness = subprocess.Popen([sys.executable, "-S", "-c", WITNESS, str(seconds)], stdout=subprocess.PIPE)
        collections = []  # the times of each start and end
        gc.callbacks.append(lambda *_: collections.append(time.monotonic()))

        before, began, cpu, memory = session.counts, time.monotonic(), time.thread_time(), []
        window.paints = numbers = array_of("d")  # compact, so that it barely shows in the memory
        for _ in range(10):
            run_for(seconds / 10)
            memory.append(psutil.Process().memory_info().rss / 1e6)
        after, took, cpu = session.counts, time.monotonic() - began, time.thread_time() - cpu
        gc.callbacks.pop()
        size = window.size()
        window.close()

    shown, frames, arrived = np.reshape(numbers, (-1, 3)).T
    # The frame shown was due at most one period before it arrived, and those before it one period earlier each.
    latency = 1000 * (shown[1:] - arrived[1:] + np.diff(frames) / rate)
    received, solved, skipped, failed, lost = np.subtract(after, before)
    print(f"{app.platformName()}, {size.width()} x {size.height()}, {array}, {view}, {took:.1f} s")
    print(f"redraws a second    {len(shown) / took:.1f}  (the window's thread used {cpu / took:.0%} of a core)")
    print(f"frames a second     received {received / took:.0f}, solved {solved / took:.0f}")
    print(f"frames not solved   skipped {skipped}, failed {failed}, never simulated {lost}")
    print(
        "frame to screen     median {:.1f} ms, 99% {:.1f} ms, most {:.1f} ms".format(
            *np.percentile(latency, [50, 99, 100])
        )
    )
    collecting, held_up = np.diff(collections)[::2].max(initial=0), float(witness.communicate()[0])
    print(f"longest pauses      collecting garbage {1000 * collecting:.1f} ms, the machine {1000 * held_up:.1f} ms")
    print("memory in MB        " + " ".join(f"{value:.1f}" for value in memory))


if __name__ == "__main__":
    main()
