"""`doa-sbl gui` as a process."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtGui import QImage
from window_rig import COMPILING_SECONDS, line_frames

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the layout file is moved by a variable of Linux")


def gui(tmp_path, *arguments, before="", platform="offscreen"):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    return subprocess.run(
        [sys.executable, "-c", f"import sys; {before}from doa_sbl.cli.main import main; main()", "gui", *arguments],
        env=environment | {"QT_QPA_PLATFORM": platform, "XDG_CONFIG_HOME": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=COMPILING_SECONDS,
    )


def test_a_timed_run_prints_its_counts_and_saves_a_screenshot(tmp_path):
    np.save(tmp_path / "one.npy", line_frames([30], snapshots=4))
    done = gui(tmp_path, "one.npy", "--array", "ula:8", "--duration", "1", "--screenshot", "window.png")
    assert (done.returncode, done.stdout) == (0, "frames received 1, solved 1, skipped 0, failed 0, waiting 0\n")
    assert QImage(str(tmp_path / "window.png")).width() >= 1000


def test_a_timed_run_reports_a_capture_that_would_not_open(tmp_path):
    done = gui(tmp_path, "absent.npy", "--array", "ula:8", "--duration", "0")
    assert done.returncode == 1
    assert "Error: absent.npy: " in done.stderr


def test_a_point_cloud_of_bare_directions_is_refused_before_the_window_opens(tmp_path):
    np.save(tmp_path / "one.npy", line_frames([30], snapshots=4))
    done = gui(tmp_path, "one.npy", "--array", "ula:8", "--duration", "0", "--out", "points.ply")
    assert done.returncode == 2
    assert "Only a radar's points" in done.stderr
    assert not list(tmp_path.glob("points*"))


@pytest.mark.parametrize(
    ("how", "advice"),
    [({"before": "sys.modules['PySide6'] = None; "}, "doa-sbl[gui]"), ({"platform": "xcb"}, "QT_QPA_PLATFORM")],
)
def test_without_qt_or_a_display_it_says_what_to_do(tmp_path, how, advice):
    done = gui(tmp_path, **how)
    assert done.returncode == 2
    assert advice in done.stderr
    assert "Traceback" not in done.stderr
