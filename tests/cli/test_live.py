"""`doa-sbl simulate URL` and `doa-sbl estimate URL`, as two processes on loopback."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import time

import pytest
from batch_scenes import COMMAND, read_rows, start, strongest, wait_until
from click.testing import CliRunner

from doa_sbl.cli.main import main

ARRAY = ["--array", "uca:5:0.4"]


@contextlib.contextmanager
def served(scheme, *options):
    with start("simulate", f"{scheme}://127.0.0.1:0", *ARRAY, "--azimuth", "120", "--seed", "1", *options) as server:
        try:
            yield next(line for line in server.stderr if line.startswith("Serving")).split()[1]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.mark.parametrize(("scheme", "options"), [("zmq", ["--zmq-tags"]), ("zmq+pull", [])])
def test_a_served_scene_is_found(scheme, options):
    with served(scheme, *options) as url:
        result = CliRunner().invoke(main, ["estimate", url, *ARRAY, *options, "--frames", "6"])
    assert (result.exit_code, "Connected." in result.stderr) == (0, True)
    azimuths = [float(row["azimuth_deg"]) for row in strongest(read_rows(result.stdout))]
    assert azimuths == pytest.approx([120] * 6, abs=0.5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP], ids=["Ctrl-C", "closed terminal"])
def test_a_signal_ends_a_stream_and_keeps_its_outputs(tmp_path, number):
    out, plot = tmp_path / "rows.csv", tmp_path / "rows.png"
    screen, terminal = os.openpty()
    with served("kraken") as url:
        command = [*COMMAND, "estimate", url, *ARRAY, "--out", out, "--plot", plot]
        with subprocess.Popen(command, stdout=terminal, stderr=terminal) as client:
            try:
                wait_until(lambda: out.exists() and out.stat().st_size > 1000)
            finally:
                if number == signal.SIGHUP:
                    os.close(screen)
                client.send_signal(number)
    rows = strongest(read_rows(out))
    assert (client.returncode, plot.exists()) == (0, True)
    assert [float(row["azimuth_deg"]) for row in rows] == pytest.approx([120] * len(rows), abs=0.5)
    if number == signal.SIGINT:
        assert f"frames read {len(rows)}," in os.read(screen, 1 << 14).decode()
        os.close(screen)
    os.close(terminal)


def test_a_kill_and_a_full_disk_keep_a_streams_rows_and_the_next_run_keeps_them_too(tmp_path, disk_full_after):
    out = tmp_path / "rows.csv"
    with served("zmq") as url:
        with start("estimate", url, *ARRAY, "--out", out) as client:
            try:
                wait_until(lambda: out.exists() and out.stat().st_size > 1000)
            finally:
                client.kill()
        killed = out.read_bytes()
        with disk_full_after(3001):
            result = CliRunner().invoke(main, ["estimate", url, *ARRAY, "--out", str(out)])
    assert (result.exit_code, "holds the rows before that" in result.stderr) == (1, True)
    assert (tmp_path / "rows.old1.csv").read_bytes() == killed
    for content in (killed, out.read_bytes()):
        rows = strongest(read_rows(content.decode()))
        assert content.endswith(b"\n")
        assert len(rows) > 3
        assert [float(row["azimuth_deg"]) for row in rows] == pytest.approx([120] * len(rows), abs=0.5)


def test_a_kraken_outlives_its_clients_and_their_clocks_start_after_its_old_frames():
    forgetful = "import sys, doa_sbl as ds; next(ds.open_source(sys.argv[1], ds.Settings(array='uca:5:0.4')).blocks())"
    with served("kraken", "--sample-rate", "2500", "--snapshots", "1024") as url:  # about a stock frame's time
        subprocess.run([sys.executable, "-c", forgetful, url], check=True)
        time.sleep(1.5)
        result = CliRunner().invoke(main, ["estimate", url, *ARRAY, "--frames", "3"])
        time.sleep(0.5)  # for the server to die, if it is going to
    times = [float(row["time_s"]) for row in strongest(read_rows(result.stdout))]
    assert times == pytest.approx([0, 0.4096, 0.8192])
    assert "lost on the way 0" in result.stderr


def test_the_simulated_kraken_starts_with_old_frames_and_dies_of_a_rude_client():
    with start("simulate", "kraken://127.0.0.1:0", *ARRAY) as server:
        try:
            port = int(server.stderr.readline().split()[1].rpartition(":")[2])
            time.sleep(0.6)
            with socket.create_connection(("127.0.0.1", port)) as client:
                indices = []
                for request in (b"streaming", b"IQDownload", b"IQDownload"):
                    client.sendall(request)
                    frame = client.recv(1024 + 5 * 4096 * 8, socket.MSG_WAITALL)
                    indices += struct.unpack_from("<I", frame, 84)
                client.sendall(b"IQDownload")
            assert server.wait(30) == 1
        finally:
            server.kill()
        assert "middle of a frame" in server.stderr.read()
    assert indices[:2] == [0, 1]
    assert indices[2] >= 7


def test_only_loopback_counts_as_this_machine():
    from doa_sbl.sources.live.server import _is_loopback

    hosts = ["127.0.0.1", "::1", "0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example"]
    assert list(map(_is_loopback, hosts)) == [True, True, False, False, False, False]
