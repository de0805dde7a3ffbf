"""What each feature and format costs beside the bare estimation, through each front end, at two sizes.

Run: python benchmarks/features.py [--only WORD] [--scale 0.1]

Times are CPU time of all threads, with imports and compiles done. The small input has a tenth of the large one's
frames. Memory is the most that Python and NumPy hold at once. The window is its threads, without drawing, playing as
fast as they can.
"""

import argparse
import contextlib
import io
import os
import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from scan import ARRAY as RING
from scan import RATE, piece

import doa_sbl as ds
from doa_sbl.cli.main import main as command_line
from doa_sbl.files.captures import save_capture
from doa_sbl.gui.running.session import Session
from doa_sbl.model.destinations import Destinations
from doa_sbl.sources.radar import simulate_capture

LINE = ds.ula(11, 0.45)


class Job(NamedTuple):
    capture: Path
    settings: ds.Settings
    rows: str  # the format

    @property
    def out(self):
        return self.capture.parent / "out" / f"rows.{self.rows}"

    @property
    def arguments(self):
        ds.save_settings(self.settings, path := self.out.with_name("settings.json"))
        return self.capture, "--settings", path


def run_command(*arguments):
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        try:
            command_line([str(argument) for argument in arguments])
        except SystemExit as end:
            assert not end.code, said.getvalue()


def in_python(job):
    ds.estimate_capture(job.capture, settings=job.settings).save(job.out)


def in_batch(job):
    assert ds.batch(job.capture, job.out.with_name("batch"), job.settings, formats=job.rows).ok


def in_window(job):
    with contextlib.closing(Session()) as session:
        session.send(Destinations(out=str(job.out)), str(job.capture), job.settings)
        session.open(str(job.capture), job.settings)
        while not session.job or session.counts.solved < session.job.feed.n_frames:
            assert not (errors := [notice.text for notice in session.notices if notice.error]), errors
            if session.job:
                session.job.feed.speed = 1e6
            time.sleep(0.01)


FRONT_ENDS = {
    "Python": in_python,
    "command": lambda job: run_command("estimate", *job.arguments, "--out", job.out),
    "batch": in_batch,
    "window": in_window,
}
CALIBRATING = {
    "Python": lambda job: ds.calibrate_blind(job.capture, job.settings),
    "command": lambda job: run_command("calibrate", *job.arguments, "--blind", "--out", job.out),
}


def directions(path, frames, snapshots=1, **options):
    """Write a capture, and return its settings and a call that only estimates."""
    data = ds.simulate(LINE, [-23, 8, 41], snr_db=22, frames=frames, snapshots=snapshots, seed=1)
    data = data.reshape(frames, len(LINE), snapshots).astype(np.complex64)
    save_capture(path, data / np.abs(data).max(), LINE, 1e5)
    settings = ds.Settings(array="ula:11:0.45", snapshots=snapshots, sample_rate=1e5, **options)
    return settings, lambda: ds.Estimator(LINE).estimate_many(data, 1)


def wandering(path, frames):
    """One source from ever other directions, on channels with unknown gains."""
    rng = np.random.default_rng(2)
    signals, noise = (rng.standard_normal((frames, rows, 64)).view(complex) for rows in (1, len(LINE)))
    data = LINE.steering(rng.uniform(-60, 60, frames)).T[..., None] * signals + 0.1 * noise
    np.save(path, data := data * np.exp(0.2 * rng.standard_normal((len(LINE), 2)).view(complex)))
    return ds.Settings(array="ula:11:0.45"), lambda: ds.Estimator(LINE).estimate_many(data, 1)


def band(path, frames):
    samples = np.resize(piece(np.random.default_rng(3))[0].reshape(5, -1, 1 << 16).swapaxes(0, 1), (frames, 5, 1 << 16))
    save_capture(path, samples, RING, RATE)
    return ds.Settings(scan=True, snapshots=1 << 16), lambda: [ds.scan(one, RING, sample_rate=RATE) for one in samples]


def radar(path, frames):
    """The estimation is the whole chain, from frames in memory."""
    rng = np.random.default_rng(4)
    places = rng.uniform(-50, 50, 60), rng.uniform(-10, 10, 60), rng.uniform(2, 9, 60), rng.uniform(-1, 1, 60)
    settings = simulate_capture(path, ds.Settings(array="awr1843boost"), *places, 30, frames, seed=4)
    with ds.open_source(path, settings) as source:
        blocks = list(source.blocks())
    return settings, lambda: [ds.process(block, settings, 1) for block in blocks]


def cases():
    """The name, the capture's ending and writer, its frames, the format of the rows, and the front ends."""
    for rows in ("csv", "jsonl", "parquet", "mat"):
        yield f"rows as {rows}", "npy", directions, 20_000, rows, FRONT_ENDS
    for rows in ("ply", "pcd"):
        yield f"points as {rows}", "bin", radar, 30, rows, FRONT_ENDS
    yield "tracks", "npy", lambda *given: directions(*given, tracks=True), 20_000, "csv", FRONT_ENDS
    yield "scan", "sigmf-meta", band, 30, "csv", FRONT_ENDS
    yield "blind calibration", "npy", wandering, 2000, "json", CALIBRATING
    for ending in ("npy", "npz", "mat", "h5", "cf32", "cs16", "sigmf", "iqf", "csv"):
        frames = 50 if ending == "csv" else 1000
        yield f"from {ending}", ending, lambda *given: directions(*given, 256), frames, "csv", {"Python": in_python}


def cpu_seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def peak_megabytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(figure, front_end, job):
    """With a new date on the capture and an empty folder, so that nothing is taken over from the last run."""
    job.capture.touch()
    shutil.rmtree(job.out.parent, ignore_errors=True)
    job.out.parent.mkdir()
    return figure(front_end, job)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="a part of a case's name")
    parser.add_argument("--scale", type=float, default=1, help="of the number of frames")
    options = parser.parse_args()
    print(f"{'':27} small: ms  large: ms  times estimation  small: MB  large: MB")
    for name, ending, write, frames, rows, front_ends in cases():
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            jobs, count = [], max(round(frames * options.scale / 10), 1)
            for size in (count, 10 * count):
                settings, estimate = write(path := Path(folder, f"{size}.{ending}"), size)
                jobs.append(Job(path, settings, rows))
            bare = min(cpu_seconds(estimate) for _ in range(2))
            for way, front_end in front_ends.items():
                measure(cpu_seconds, front_end, jobs[0])
                small, large = (measure(cpu_seconds, front_end, job) for job in jobs)
                memory = "".join(f"{measure(peak_megabytes, front_end, job):11.1f}" for job in jobs)
                times = f"{1e3 * small:9.0f} {1e3 * large:10.0f} {large / bare:17.2f}"
                print(f"{name:18} {way:8} {times}{memory}", flush=True)


if __name__ == "__main__":
    main()
