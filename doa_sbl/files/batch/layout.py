"""The files in a batch's folder."""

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
COPIES = tuple(f"results{ending}" for ending in FORMATS if ending != ".csv")  # made on request
OUTPUTS = (RESULTS, INPUTS, FAILURES, TRACKS, FIGURE, SPECTRA, SETTINGS, RECORD)


def is_output(path: Path) -> bool:
    """Whether a batch run made this file or folder."""
    return path.name in OUTPUTS + COPIES and (path.parent / RECORD).is_file()


def has_rows(folder: Path) -> bool:
    """Whether the folder's results hold any source."""
    if not (path := folder / RESULTS).is_file():
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.read(1))
