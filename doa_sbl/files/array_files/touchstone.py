"""A network analyser's folder of Touchstone files, one a direction, or one a direction and element."""

import re
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from skrf.io import Touchstone

from arrays.measured import MeasuredArray
from doa_sbl.files.array_files.columns import MAX_BYTES, angle_kind, nearest_frequency, source_angles
from doa_sbl.files.array_files.responses import gather
from doa_sbl.files.header import CHANNEL
from doa_sbl.model.errors import InputError

MAX_FILES = 20_000
_SUFFIX = re.compile(r"\.(s\d+p|ts)", re.IGNORECASE)
_LABELLED = re.compile(r"([a-z]+?)[ _=]*([-+mp]?)(\d+(?:[.,p]\d+)?)")
_NAMES = "Name the files like az-30.s9p, az10_el5.s9p or turntable30.s9p; for one element a file, ch3_az-30.s2p."


def read_folder(folder: Path, frequency: float | None) -> MeasuredArray:
    """Port 1 is the source's antenna, and the others are the elements. The file names give the angles."""
    files = sorted(file for file in folder.iterdir() if _SUFFIX.fullmatch(file.suffix) and file.name[0] != ".")
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"A folder must hold 1 to {MAX_FILES} Touchstone files, but has {len(files)}. {_NAMES}")
    places = [_place(file) for file in files]
    rows: list[tuple[float, float, float, complex]] = []
    for file, (azimuth, elevation, channel) in zip(files, places, strict=True):
        measured, responses = _read(file, frequency)
        if len(responses) == 1 and channel is None:
            raise InputError(f"{file.name} has two ports, so its name must say which element it holds. {_NAMES}")
        rows += [(azimuth, elevation, (channel or 0) + port, value) for port, value in enumerate(responses)]
    table = np.array(rows)
    if len(np.unique(table[:, :3], axis=0)) < len(table):
        raise InputError(f"Two files hold the same direction and element. Remove one. {_NAMES}")
    directions, values = gather(table[:, :2].real, table[:, 2].real, table[:, 3])
    return MeasuredArray(directions[:, 0], values.T, directions[:, 1], frequency=measured)


def _place(file: Path) -> tuple[float, float, float | None]:
    """The azimuth, elevation and first element that a file's name gives."""
    numbers = {
        label: float(re.sub("[,p]", ".", digits)) * (-1 if sign in ("-", "m") else 1)
        for label, sign, digits in _LABELLED.findall(file.stem.lower())
    }
    try:
        azimuth, elevation = source_angles({name: np.array([numbers[name]]) for name in numbers if angle_kind(name)})
    except InputError:
        raise InputError(f"{file.name} does not say which angle was logged. {_NAMES}") from None
    channel = next((abs(number) for label, number in numbers.items() if label in CHANNEL), None)
    return azimuth[0], 0.0 if elevation is None else elevation[0], channel


def _read(file: Path, frequency: float | None) -> tuple[float, NDArray[np.complex128]]:
    """The frequency that was taken, and the transmission from port 1 to each other port."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file.name} is over {MAX_BYTES >> 20} MB. Save fewer frequencies.")
    try:
        # Not skrf.Network, which would first try to unpickle the file.
        with warnings.catch_warnings(action="ignore"):
            frequencies, matrices = Touchstone(str(file)).get_sparameter_arrays()
        transmissions = matrices[:, 1:, 0]
    except (ValueError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{file.name} is not valid Touchstone ({error}). Export it again.") from None
    if not transmissions.size:
        raise InputError(f"{file.name} holds no transmission. Measure from port 1 to the elements' ports.")
    nearest = nearest_frequency(frequencies, frequency)
    return nearest, transmissions[np.argmax(frequencies == nearest)]
