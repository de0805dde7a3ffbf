"""Finds the files of radar recordings that are folders: Infineon's, and those of TI's cascade.

Both hold their own configuration. Every capture's name passes through here, so it imports nothing heavy.
"""

import re
from dataclasses import replace
from pathlib import Path

from doa_sbl.model.errors import CaptureError, OpenQuestionError
from doa_sbl.model.settings import Settings

CHIPS = ("master", "slave1", "slave2", "slave3")
_CASCADE_FILE = re.compile(rf"({'|'.join(CHIPS)})_(\d+)_(data|idx)\.bin")
_INFINEON_SAMPLES, _INFINEON_FOLDERS = "radar.npy", "RadarIfxAvian_*"
_STUDIO = ("*.mmwave.json", "*.setup.json", "*LogFile.txt")  # what it writes beside a cascade's samples
_GLANCE_BYTES = 1 << 16


def with_own_config(capture: str | Path, settings: Settings) -> Settings:
    """The settings with the radar configuration that a recording brings along, unless they name one."""
    if settings.radar_config:
        return settings
    try:
        path = main_file(capture)
        found = [path.with_name("config.json")] if is_infineon(path) else []
        found += sorted(path.parent.glob("*.mmwave.json")) if is_cascade(path) else []
    except OSError:  # opening it will give the cause
        return settings
    if is_cascade(path) and len(found) != 1:
        raise OpenQuestionError(
            f"A cascade's recording needs its .mmwave.json, and its folder holds {len(found) or 'none'}. "
            "Give --radar-config.",
            "radar_config",
            [str(file) for file in found],
        )
    return replace(settings, radar_config=str(found[0])) if found else settings


def is_radar(capture: str | Path, settings: Settings) -> bool:
    """Whether a capture is to be read as a radar's, whether or not that will work."""
    try:
        return bool(with_own_config(capture, settings).radar_config)
    except CaptureError:
        return True


def main_file(capture: str | Path) -> Path:
    """For a recording's folder, the file by which it is opened. Any other name stays."""
    path = Path(capture)
    if not path.is_dir():
        return path
    found = [file for file in sorted(path.glob("master_*_data.bin")) if is_cascade(file)][:1]
    found += filter(is_infineon, (path / _INFINEON_SAMPLES, *path.glob(f"{_INFINEON_FOLDERS}/{_INFINEON_SAMPLES}")))
    if len(found) > 1:
        raise CaptureError(f"It holds the recordings of {len(found)} radars. Name one, such as {found[0].parent}.")
    return found[0] if found else path


def why_no_recording(folder: Path) -> str:
    """For a folder in which `main_file` found none."""
    if any(map(is_cascade, folder.glob("*.bin"))):
        return "It holds a cascade's files, but no master_0000_data.bin. Keep all the chips' files together."
    if folder.match(_INFINEON_FOLDERS) or any(folder.glob(_INFINEON_FOLDERS)):
        return (
            f"Infineon's recording needs {_INFINEON_SAMPLES} and beside it a config.json with fmcw_single_shape. "
            "Copy it again, or name the samples and give a chirp file as --radar-config."
        )
    return "It is a folder, and no radar's recording. Name a file, or give the folder to doa-sbl batch."


def is_infineon(path: Path) -> bool:
    if path.name != _INFINEON_SAMPLES or not (config := path.with_name("config.json")).is_file():
        return False
    with config.open("rb") as file:
        return b"fmcw_single_shape" in file.read(_GLANCE_BYTES)


def is_cascade(path: Path) -> bool:
    return bool(_CASCADE_FILE.fullmatch(path.name))


def cascade_parts(path: Path) -> list[str]:
    """The numbers, as they stand in the names, of the part that `path` starts and of those after it."""
    match = _CASCADE_FILE.fullmatch(path.name)
    assert match
    if match.group(1, 3) != ("master", "data"):
        raise CaptureError(f"It is one of a cascade's files. Open master_{match[2]}_data.bin, which reads them all.")
    others = filter(None, (_CASCADE_FILE.fullmatch(file.name) for file in path.parent.iterdir()))
    return sorted({match[2], *(other[2] for other in others if int(other[2]) > int(match[2]))}, key=int)


def own_files(path: Path) -> list[Path]:
    """All the files of the recording that `path` opens, that one first."""
    if is_infineon(path):
        beside = [path.with_name(name) for name in ("config.json", "meta.json", "radar_timestamp.csv")]
    else:
        names = [f"{chip}_{n}_{kind}.bin" for n in cascade_parts(path) for chip in CHIPS for kind in ("data", "idx")]
        beside = [*map(path.with_name, names[1:]), *sorted(file for end in _STUDIO for file in path.parent.glob(end))]
    return [path, *filter(Path.is_file, beside)]
