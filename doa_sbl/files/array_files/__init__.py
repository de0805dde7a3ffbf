"""Array files: positions, measured responses and calibrations. Each kind's reader is imported when it is needed."""

import re
from pathlib import Path

from arrays.sensor_array import SensorArray
from doa_sbl.files.array_files.columns import MAX_BYTES, with_units
from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import CAPTURE_SUFFIXES
from doa_sbl.model.errors import InputError

_CONFIGURATIONS = (".cfg", ".conf", ".ini", ".toml", ".yaml", ".yml")
_PLAIN_TABLE = "a .csv file with the header x_m,y_m,z_m and one row an element"


def load_array(
    path: str | Path, *, unit: str | None = None, frequency: float | None = None, speed: float | None = None
) -> SensorArray:
    """The array in a file: a text table, JSON, acoular's XML, MAT or NumPy; or in a folder of Touchstone files.

    Args:
        unit: of positions, where the file does not say: "m", "cm" or "mm". Wavelengths by default.
        frequency: the carrier in Hz. It overrides the file's, and picks one of several measured frequencies.
        speed: of the wave in m/s. It overrides the file's.
    """
    try:
        array = with_units(_read(Path(path), frequency), unit, speed)
        return (array if frequency is None else array.at(frequency)).changed(origin=str(path))
    except OSError as error:
        raise InputError(f"Cannot read the array file {path}: {error.strerror}. Check its name.") from None
    except InputError as error:
        raise InputError(f"Array file {path}: {error}") from None


def save_array(array: SensorArray, path: str | Path) -> None:
    """Write an array as .json, which keeps everything, or its bare positions as .csv."""
    from doa_sbl.files import array_json
    from doa_sbl.files.array_files import positions

    writers = {".json": array_json.encode, ".csv": positions.encode}
    if Path(path).suffix.lower() not in writers:
        raise InputError(f"Cannot save an array as {path}. End the name with .json, or with .csv for bare positions.")
    content = writers[Path(path).suffix.lower()](array)
    with replacing(path) as file:
        file.write(content)


def _read(path: Path, frequency: float | None) -> SensorArray:
    if path.is_dir():
        from doa_sbl.files.array_files.touchstone import read_folder

        return read_folder(path, frequency)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"It is larger than an array file may be, {MAX_BYTES >> 20} MB. Is it a capture?")
    suffix = path.suffix.lower()
    if suffix == ".json":
        from doa_sbl.files.array_json import decode

        return decode(path.read_bytes())
    if suffix == ".xml":
        from doa_sbl.files.array_files.acoular import read_xml

        return read_xml(path)
    if suffix in (".mat", ".npz", ".npy"):
        from doa_sbl.files.array_files.variables import read_variables

        return read_variables(path)
    from doa_sbl.files.array_files import positions, responses
    from doa_sbl.files.table import read_table

    _refuse_other_kinds(path)
    table = read_table(path, MAX_BYTES)
    return responses.from_table(table, frequency) if responses.has_angles(table) else positions.from_table(table)


def _refuse_other_kinds(path: Path) -> None:
    """Files that users take for an array's, and whose numbers could pass for positions."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if re.search(rb"^\s*(channelCfg|profileCfg|chirpComnCfg)\b", head, re.MULTILINE):
        raise InputError("It is a TI radar's .cfg. Give it as --radar-config, and the board as --array.")
    if path.suffix.lower() in _CONFIGURATIONS and re.search(rb"^\s*[\w-]+\s*[=:]", head, re.MULTILINE):
        raise InputError(f"It is another program's configuration. Copy the positions from it into {_PLAIN_TABLE}.")
    is_samples = path.suffix.lower() not in (".csv", ".tsv", ".txt") and (b"\0" in head or b"core:" in head)
    if path.suffix.lower() in CAPTURE_SUFFIXES and is_samples:
        raise InputError(f"It is a capture, not an array. Give a layout such as ula:8, or {_PLAIN_TABLE}.")
