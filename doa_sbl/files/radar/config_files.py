"""Reads a radar's configuration of any kind, which its content shows."""

import contextlib
import functools
import re
from pathlib import Path

from doa_sbl.files.json_fields import parse_json
from doa_sbl.files.radar import chirp_file, infineon, studio
from doa_sbl.files.radar.config import RadarConfig, choose_subframe
from doa_sbl.files.radar.ti_config import parse_config
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError, OpenQuestionError

MAX_BYTES = 1 << 21
_JSON = re.compile(rb"[\s\x00\xef\xbb\xbf\xfe\xff]*[{\[]")  # after any byte order mark
_MARKS = ("mmwavedevices", "device_config", "chirp_seconds")  # a field that each kind of JSON has


def load_config(path: str | Path, subframe: int | None = None) -> RadarConfig:
    """Read a TI .cfg or .mmwave.json, an Infineon config.json or a chirp file. What cannot be decoded is refused."""
    try:
        return parse(_content(path), subframe)
    except OSError as error:
        raise InputError(f"Cannot read the radar configuration {path}: {error.strerror}. Check the path.") from None
    except OpenQuestionError:
        raise
    except InputError as error:
        raise InputError(f"Cannot use the radar configuration {path}. {error}") from None


def load_chirp(path: str | Path, subframe: int | None = None) -> Chirp:
    """The waveform in a TI .cfg or .mmwave.json, an Infineon config.json or a chirp file."""
    return load_config(path, subframe).chirp


def is_config(path: str | Path) -> bool:
    """Whether a file is meant as a radar's configuration, and not as settings or a capture."""
    name = str(path).lower()
    with contextlib.suppress(OSError, InputError):
        if name.endswith(".json") and isinstance(fields := parse_json(_content(path)), dict):
            return any(mark in fields for mark in _MARKS)
    return name.endswith((".cfg", ".mmwave.json", ".chirp.json", ".radar.json"))


def is_json(content: bytes) -> bool:
    """Also where something stands before it, so that the error is one about JSON."""
    return bool(_JSON.match(content)) or (b'":' in content and b"channelcfg" not in content.lower())


@functools.lru_cache(maxsize=8)
def parse(content: bytes, subframe: int | None = None) -> RadarConfig:
    if not content.strip():
        raise InputError("It is empty. Copy or write it again.")
    if not is_json(content):
        return parse_config(content.decode("utf-8-sig", errors="replace"), subframe)
    fields = parse_json(content)
    names = fields if isinstance(fields, dict) else {}
    if "mmwavedevices" in names:
        return studio.read(fields, subframe)
    if "configused" in names:
        raise InputError("It is Studio's .setup.json. Give the .mmwave.json that was exported with it.")
    choose_subframe([0], subframe)
    return infineon.read(fields) if "device_config" in names else chirp_file.read(fields)


def _content(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"It is larger than {MAX_BYTES >> 20} MiB. Give the configuration, not the capture.")
    return content
