"""The claim that one run has on a batch's folder."""

import contextlib
import itertools
import logging
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from doa_sbl.files.batch.layout import COPIES, OUTPUTS, RECORD, SETTINGS, has_rows
from doa_sbl.files.batch.parts import PartStore
from doa_sbl.files.batch.record import differences, load_record, make_record, program, save_record
from doa_sbl.files.settings_file import save_settings
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

_PARTS = ".parts"
_LOCK, _MARKER = ".lock", ".running"
_MARKER_SECONDS = 3.0  # in which a dead run's marker is found out


@contextlib.contextmanager
def claim(folder: Path, settings: Settings, spectra: bool) -> Iterator[PartStore]:
    """Take a folder for a run with these settings, and give the parts that it holds."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_lock(folder))
        except OSError as error:
            raise InputError(
                f"Cannot use {folder} for the results: {error.strerror}. Give a writable folder."
            ) from None
        store = PartStore(folder / _PARTS)
        _record(folder, store, settings, spectra)
        yield store


def _lock(folder: Path) -> contextlib.AbstractContextManager[object]:
    """The system's lock goes with a process that is killed. So does a marker, but only as seen from its machine."""
    busy = f"Another run is working in {folder}. Wait for it, or give another folder."
    try:
        return filelock.FileLock(folder / _LOCK, fallback_to_soft=False).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(busy) from None
    except OSError:  # the mount has no locks, or else the marker fails too
        try:
            return filelock.SoftFileLock(folder / _MARKER).acquire(_MARKER_SECONDS)
        except filelock.Timeout:
            raise InputError(f"{busy} If that run was killed on another machine, delete {folder / _MARKER}.") from None


def _record(folder: Path, store: PartStore, settings: Settings, spectra: bool) -> None:
    record = make_record(settings, spectra)
    if not (folder / RECORD).exists():
        if taken := [name for name in (*OUTPUTS, _PARTS) if (folder / name).exists()]:
            raise InputError(f"{folder} holds {taken[0]}, which a run would overwrite. Give a new folder.")
    elif not program().items() <= (old := load_record(folder / RECORD)).items():
        _set_aside(folder, old["doa-sbl"])
    elif changes := differences(old, record):
        if store.has_results() or has_rows(folder):
            raise InputError(
                f"{folder} holds results from other settings: {'; '.join(changes)}. "
                "Give another folder, or delete this one to start anew."
            )
        store.clear()  # a first try that estimated nothing, as with a forgotten --array, binds nobody
    for name in OUTPUTS + COPIES:  # what a killed run was writing
        for leftover in [*folder.glob(f".{name}.*.partial"), *folder.glob(f"{name}/.*.partial")]:
            (shutil.rmtree if leftover.is_dir() else Path.unlink)(leftover)
    save_record(record, folder / RECORD)
    save_settings(settings, folder / SETTINGS)


def _set_aside(folder: Path, version: str) -> None:
    """Move another version's run whole into a folder of its own, since its numbers may differ from this one's.

    The record goes last, so that the next run completes a move that was cut short.
    """
    name = "results-of-" + re.sub(r"[^\w.]", "_", version)[:40]
    places = (folder / (name + f"-{number}" * (number > 1)) for number in itertools.count(1))
    place = next(one for one in places if not (one / RECORD).exists())
    place.mkdir(exist_ok=True)
    kept_rows = [path.name for path in folder.glob("results.*.csv")]
    for entry in (*OUTPUTS[:-1], *COPIES, *kept_rows, _PARTS, RECORD):
        if (folder / entry).exists():
            (folder / entry).rename(place / entry)
    logging.getLogger("doa_sbl").warning(
        "%s held the results of another version of doa-sbl. They are kept in %s, and all is estimated anew.",
        folder,
        place,
    )
