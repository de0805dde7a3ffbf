"""How long the command takes to start, beside importing the libraries that it cannot do without."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("doa-sbl"))


def seconds(*command):
    """The least of seven runs."""
    runs = []
    for _ in range(7):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        runs.append(time.perf_counter() - start)
    return min(runs)


def main():
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode. Without it, each run would first parse all our source.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = folder
        capture = f"{folder}/small.npy"
        subprocess.run([COMMAND, "simulate", capture], check=True, capture_output=True)
        for arguments, library in ((["--help"], "numpy"), (["estimate", capture, "--array", "ula:16"], "numba")):
            ours, theirs = seconds(COMMAND, *arguments), seconds(sys.executable, "-c", f"import {library}")
            print(f"doa-sbl {arguments[0]}: {ours * 1e3:.0f} ms, {ours / theirs:.2f}x import {library}")


if __name__ == "__main__":
    main()
