"""`doa-sbl batch` as real processes: killed, interrupted, out of disk, and on a cluster."""

import contextlib
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from batch_scenes import contents, read_rows, save_frames, start, wait_until
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main

FRAMES = 120_000


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A capture of many parts, and the folder of an undisturbed run."""
    folder = tmp_path_factory.mktemp("job")
    capture = save_frames(folder / "long.npy", np.linspace(-50, 50, FRAMES))
    ds.batch(capture, folder / "calm", array="ula:8")
    return capture, contents(folder / "calm")


def parts(out):
    return len(list(out.glob(".parts/*")))


def test_a_run_survives_ctrl_c_a_kill_and_a_full_disk(job, tmp_path):
    capture, expected = job
    arguments = ["batch", str(capture), "--array", "ula:8", "--out", str(tmp_path), "--workers", "1"]
    with start(*arguments) as run:
        wait_until(lambda: parts(tmp_path) >= 2)
        run.send_signal(signal.SIGSTOP)
        second = CliRunner().invoke(main, arguments)
        run.send_signal(signal.SIGINT)
        run.send_signal(signal.SIGCONT)
        assert "the same command resumes" in run.communicate()[1]
    assert (run.returncode, second.exit_code) == (130, 2)
    assert "Another run" in second.stderr
    before = parts(tmp_path)
    with start(*arguments) as run:
        wait_until(lambda: parts(tmp_path) > before)
        run.kill()
    assert not (tmp_path / "results.csv").exists()
    with start(*arguments) as run:  # room for the parts, but not for results.csv
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))
        message = run.communicate()[1]
    assert (run.returncode, "resume" in message, "Traceback" in message) == (1, True, False)
    last = CliRunner().invoke(main, arguments)
    assert last.exit_code == 0
    assert f"Kept {FRAMES} frames" in last.stderr
    assert contents(tmp_path) == expected


@contextlib.contextmanager
def cluster_of(count, folder):
    """Yields the address, the worker processes, and a function that adds one after some Python has run in it."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, protocol="tcp", **local) as cluster:
        options = ["worker", cluster.scheduler_address, "--nthreads", "1", "--no-nanny", "--host", "127.0.0.1"]
        options += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = []

        def join(prelude=""):
            before = set(cluster.scheduler.workers)
            command = [sys.executable, "-c", f"{prelude}\nfrom dask.__main__ import main\nmain()", *options]
            workers.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            wait_until(lambda: set(cluster.scheduler.workers) - before)

        try:
            for _ in range(count):
                join()
            yield cluster.scheduler_address, workers, join
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(job, tmp_path):
    capture, expected = job
    with cluster_of(2, tmp_path) as (address, workers, _):

        def kill_one_midway(share):
            if 0.2 < share < 0.9 and workers[0].poll() is None:
                workers[0].kill()

        ds.batch(capture, tmp_path / "out", array="ula:8", scheduler=address, progress=kill_one_midway)
        assert [worker.poll() for worker in workers] == [-signal.SIGKILL, None]
    assert contents(tmp_path / "out") == expected


def test_a_worker_of_another_version_that_joins_late_adds_nothing(job, tmp_path):
    capture, expected = job
    older = "from doa_sbl.files.batch import record; del record.program"
    with cluster_of(1, tmp_path) as (address, workers, join):

        def swap_midway(share):
            if share > 0.1 and len(workers) == 1:
                workers[0].kill()
                join(older)

        with pytest.raises(ds.InputError, match=r"worker tcp://127.0.0.1:\d+ has another version"):
            ds.batch(capture, tmp_path / "out", array="ula:8", scheduler=address, progress=swap_midway)
    assert 0 < ds.batch(capture, tmp_path / "out", array="ula:8").resumed_frames < FRAMES
    assert contents(tmp_path / "out") == expected


def test_exit_codes_and_the_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_frames("in/a.npy", [10, 20])
    np.savetxt("array.csv", np.arange(8) / 2, header="y", comments="")
    Path("in/b.npy").write_bytes(b"nonsense")
    result = CliRunner().invoke(main, ["batch", "in", "--array", "array.csv", "--out", "out"])
    assert (result.exit_code, result.stdout) == (1, "")
    for text in ("Error: in/b.npy", "done 1, partial 0, failed 1", "array file array.csv"):
        assert text in result.stderr
    assert read_rows(Path("out/results.csv"))[0]["capture"] == "in/a.npy"
    assert CliRunner().invoke(main, ["batch", "in", "--array", "ula:8", "--out", "out"]).exit_code == 2


def test_a_split_radar_capture_is_one_input_with_ranges(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/radar.cfg").write_text(
        "channelCfg 15 3 0\nadcCfg 2 1\nadcbufCfg -1 0 1 1 1\nprofileCfg 0 77 40 0 60 0 0 30 0 128 5000 0 0 30\n"
        "chirpCfg 0 0 0 0 0 0 0 1\nchirpCfg 1 1 0 0 0 0 0 2\nframeCfg 0 1 32 0 50 1 0\n"
    )
    radar = " --radar-config in/radar.cfg --array awr1642boost"
    CliRunner().invoke(main, "simulate x.bin --azimuth 20 --range 4 --velocity 1 --frames 2 --seed 1" + radar)
    data = Path("x.bin").read_bytes()
    Path("in/c_Raw_0.bin").write_bytes(data[: 100 * 1456])
    Path("in/c_Raw_1.bin").write_bytes(data[100 * 1456 :])
    assert CliRunner().invoke(main, "batch in --out out" + radar).exit_code == 0
    assert [(row["capture"], row["frames"]) for row in read_rows(Path("out/inputs.csv"))] == [("in/c_Raw_0.bin", "2")]
    first = read_rows(Path("out/results.csv"))[0]
    assert float(first["azimuth_deg"]) == pytest.approx(20, abs=1)
    assert (float(first["range_m"]), float(first["velocity_mps"])) == pytest.approx((4, 1), abs=0.1)
