"""Captures and checks that the batch and command-line tests share."""

import csv
import io
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

COMMAND = [sys.executable, "-m", "doa_sbl"]


def line_response(size, azimuth):
    """(..., size) for a half-wavelength line, written out so that it does not depend on the product."""
    return np.exp(1j * np.pi * np.multiply.outer(np.sin(np.radians(azimuth)), np.arange(size)))


def save_frames(path, azimuths, size=8, seed=0):
    """One snapshot a frame, each with one source at 40 dB."""
    data = 100 * line_response(size, azimuths)
    data += np.random.default_rng(seed).normal(scale=0.7, size=(*data.shape, 2)).view(complex)[..., 0]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, data[..., None].astype(np.complex64))
    return path


def read_rows(source):
    """The rows of a CSV file, or of CSV text."""
    return list(csv.DictReader(io.StringIO(source.read_text() if isinstance(source, Path) else source, newline="")))


def strongest(rows):
    """The first row of each frame."""
    return list({(row["capture"], row["frame"]): row for row in reversed(rows)}.values())[::-1]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start(*arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=180):
    """The limit leaves room for the engine to compile."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
