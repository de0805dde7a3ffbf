"""The layout of a batch's folder, and the claim that one run has on it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from doa_sbl.files.batch.parts import PartStore
from doa_sbl.files.batch.record import differences, load_record, make_record, save_record
from doa_sbl.files.settings_file import save_settings
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

RECORD = "doa-sbl-batch.json"
SETTINGS = "settings.json"
RESULTS = "results.csv"
INPUTS = "inputs.csv"
FAILURES = "failed-frames.csv"
FIGURE = "bearings.png"
SPECTRA = "spectra"
OUTPUTS = (RECORD, SETTINGS, RESULTS, INPUTS, FAILURES, FIGURE, SPECTRA)
_PARTS = ".parts"
_LOCK = ".lock"


@contextlib.contextmanager
def claim(folder: Path, settings: Settings, spectra: bool) -> Iterator[PartStore]:
    """Take a folder for a run with these settings, and give the parts that it holds.

    The lock is the operating system's, so it goes with a process that is killed.
    """
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another run is working in {folder}. Wait for it, or give another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} for the results: {error.strerror}. Give a writable folder.") from None
    try:
        store = PartStore(folder / _PARTS)
        _record(folder, store, settings, spectra)
        yield store
    finally:
        lock.release()


def is_output(path: Path) -> bool:
    """Whether a batch run made this file or folder."""
    return path.name in OUTPUTS and (path.parent / RECORD).is_file()


def has_rows(folder: Path) -> bool:
    """Whether the folder's results hold any source."""
    if not (path := folder / RESULTS).is_file():
        return False
    with path.open("rb") as file:
        return bool(file.readline() and file.read(1))


def _record(folder: Path, store: PartStore, settings: Settings, spectra: bool) -> None:
    record = make_record(settings, spectra)
    if not (folder / RECORD).exists():
        if taken := [name for name in (*OUTPUTS, _PARTS) if (folder / name).exists()]:
            raise InputError(f"{folder} holds {taken[0]}, which a run would overwrite. Give a new folder.")
    elif changes := differences(load_record(folder / RECORD), record):
        if store.has_results() or has_rows(folder):
            raise InputError(
                f"{folder} holds results from other settings: {'; '.join(changes)}. "
                "Give another folder, or delete this one to start anew."
            )
        store.clear()  # a first try that estimated nothing, as with a forgotten --array, binds nobody
    for name in OUTPUTS:  # what a killed run was writing
        for leftover in [*folder.glob(f".{name}.*.partial"), *folder.glob(f"{name}/.*.partial")]:
            leftover.unlink()
    save_record(record, folder / RECORD)
    save_settings(settings, folder / SETTINGS)
