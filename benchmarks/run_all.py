"""Runs every benchmark in turn, each in a process of its own. Leave the machine idle meanwhile."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

NAMES = ["speed", "methods", "scaling", "startup", "rules", "classical", "measured", "radar", "stream", "captures"]
NAMES += ["batch", "window", "accuracy", "wideband_rooms", "degenerate", "tracks", "scan", "drives", "features"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", metavar="FOLDER", help="room recordings, as wideband.py takes them")
    recordings = parser.parse_args().recordings
    failed = []
    for name, *arguments in [[name] for name in NAMES] + ([["wideband", recordings]] if recordings else []):
        command = [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]
        if name == "window" and not os.environ.get("DISPLAY") and shutil.which("xvfb-run"):
            command = ["xvfb-run", "-a", "-s", "-screen 0 1600x900x24", *command]
        print(f"\n== {name}", flush=True)
        if subprocess.run(command).returncode:
            failed.append(name)
    sys.exit(f"Failed, or short of its goal: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
