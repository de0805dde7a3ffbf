"""The files in a batch's folder."""

import hashlib
import os
import re
from pathlib import Path

from doa_sbl.files.result_files import FORMATS

RECORD = "doa-sbl-batch.json"
SETTINGS = "settings.json"
RESULTS = "results.csv"
INPUTS = "inputs.csv"
FAILURES = "failed-frames.csv"
TRACKS = "tracks.csv"
FIGURE = "bearings.png"
SPECTRA = "spectra"
SIGNALS = "separated-signals"
COPIES = tuple(f"results{ending}" for ending in FORMATS if ending != ".csv")  # made on request
OUTPUTS = (RESULTS, INPUTS, FAILURES, TRACKS, FIGURE, SPECTRA, SIGNALS, SETTINGS, RECORD)


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def name_for(capture: str) -> str:
    """For what is kept of one capture. The hash keeps captures of one name apart."""
    stem = re.sub(r"[^\w.-]", "_", Path(capture).stem)[:48].lstrip(".")
    return f"{stem}-{short_hash(capture)[:8]}"


def is_output(path: Path) -> bool:
    """Whether a batch run made this file or folder."""
    return path.name in OUTPUTS + COPIES and (path.parent / RECORD).is_file()


def has_rows(folder: Path) -> bool:
    """Whether the folder's results hold any source."""
    if not (path := folder / RESULTS).is_file():
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.read(1))
