"""`doa-sbl simulate URL` and `doa-sbl estimate URL`, as two processes on loopback."""

import contextlib
import signal
import subprocess

import pytest
from batch_scenes import read_rows, start, strongest, wait_until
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


def test_ctrl_c_ends_a_stream_and_keeps_its_rows(tmp_path):
    out = tmp_path / "rows.csv"
    with served("kraken") as url, start("estimate", url, *ARRAY, "--out", out, stdout=subprocess.PIPE) as client:
        try:
            wait_until(lambda: any(path.stat().st_size > 1000 for path in tmp_path.iterdir()))
        finally:
            client.send_signal(signal.SIGINT)
        messages = client.communicate()[1]
    rows = strongest(read_rows(out))
    assert client.returncode == 0
    assert f"frames read {len(rows)}," in messages
    assert "lost on the way" in messages
    assert [float(row["azimuth_deg"]) for row in rows] == pytest.approx([120] * len(rows), abs=0.5)


def test_only_loopback_counts_as_this_machine():
    from doa_sbl.sources.live.server import _is_loopback

    hosts = ["127.0.0.1", "::1", "0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example"]
    assert list(map(_is_loopback, hosts)) == [True, True, False, False, False, False]
