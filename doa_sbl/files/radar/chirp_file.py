"""Our own chirp file: the fields of `Chirp` as JSON, for a radar whose configuration is not read or is lost."""

import dataclasses
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from doa_sbl.files.atomic import replacing
from doa_sbl.files.json_fields import CHIRP, own_fields
from doa_sbl.files.numerals import to_number
from doa_sbl.files.radar.config import Adc, RadarConfig
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.typed import to_channels, to_whole

VERSION = 1
_FIELDS = {field.name: field for field in dataclasses.fields(Chirp)}
_OF_RAW_FILES = {"bits": 16, "real_samples": False}
# Each unit's power of ten.
_HERTZ = {"hz": 0, "khz": 3, "mhz": 6, "ghz": 9, "k": 3, "m": 6, "g": 9}
_SECONDS = {"s": 0, "ms": -3, "us": -6, "ns": -9}
_UNITS = {
    "start_frequency": _HERTZ,
    "sample_rate": _HERTZ | {"ksps": 3, "msps": 6, "ks/s": 3, "ms/s": 6},
    "slope": {f"{top}/{bottom}": _HERTZ[top] - _SECONDS[bottom] for top in list(_HERTZ)[:4] for bottom in _SECONDS},
    **dict.fromkeys(("chirp_seconds", "adc_start", "frame_seconds"), _SECONDS),
    "range_bias": {"m": 0, "cm": -2, "mm": -3},
}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)([a-z/]*)")
_PLAIN = str.maketrans("\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}\N{MINUS SIGN}", "uu-")
_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_LONGEST_LIST = 4096
_LEAST_SWEEP = 1e5  # Hz; with less, a range bin would be over a kilometre
_SLOW_FRAME = 5.0  # s; radars' frames come faster, and as many ms are a likely period


def read(fields: dict[str, Any]) -> RadarConfig:
    typed = own_fields(fields, CHIRP, VERSION)
    given = {name: _value(name, value) for name, value in typed.items()}
    given = {name: value for name, value in given.items() if value is not None}
    bits, is_real = (given.pop(name, default) for name, default in _OF_RAW_FILES.items())
    if bits not in (12, 14, 16):
        raise InputError(f"A raw capture's samples have 12, 14 or 16 bits, not {bits}. Correct it.")
    if missing := [
        name for name, field in _FIELDS.items() if field.default is dataclasses.MISSING and name not in given
    ]:
        raise InputError(
            f"It does not give {', '.join(missing)}. A chirp file needs {'these' if missing[1:] else 'that'}."
        )
    _check_units(given)
    given["half_band"] = is_real or given.get("half_band", False)
    chirp = Chirp(**given)
    if chirp.frame_seconds is not None and not 0.999 * chirp.loops * chirp.loop_seconds < chirp.frame_seconds < 1e6:
        raise InputError(
            f"Its frame_seconds is {chirp.frame_seconds:g}, and a frame's chirps take "
            f"{chirp.loops * chirp.loop_seconds:g} s. Check it, and that loops counts loops and not chirps."
        )
    if not abs(chirp.range_bias) < chirp.range_bins * chirp.range_step:
        raise InputError(f"Its range_bias of {chirp.range_bias:g} m lies beyond its ranges. Give it in m.")
    doubt, period = "", chirp.frame_seconds or 0
    if period >= _SLOW_FRAME and "s" not in str(typed["frame_seconds"]).lower():
        doubt = f'Took frame_seconds as {period:g} s. For milliseconds, write "{period:g} ms" in the chirp file.'
    return RadarConfig(chirp, Adc(bits, is_real), doubt=doubt)


def as_text(chirp: Chirp) -> str:
    """A chirp file's text, a field to a line. Fields at their defaults are left out."""
    values = {name: value for name, field in _FIELDS.items() if (value := getattr(chirp, name)) != field.default}
    lines = [
        f'  "{name}": {json.dumps(value, default=_as_json)}'
        for name, value in ({"format": CHIRP, "version": VERSION} | values).items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def save_chirp(chirp: Chirp, path: str | Path) -> None:
    """Write a chirp file, which serves wherever a radar's .cfg does."""
    if not isinstance(chirp, Chirp):
        raise InputError(f"save_chirp takes a Chirp and then a path, but got a {type(chirp).__name__} first.")
    with replacing(path) as file:
        file.write(as_text(chirp).encode())


def _as_json(value: Any) -> Any:
    return [value.real, value.imag] if isinstance(value, complex) else value.item()


def _value(name: str, value: Any) -> Any:
    if name not in _FIELDS and name not in _OF_RAW_FILES:
        raise InputError(
            f"A chirp file has no field {name[:40]!r}. Its fields are {', '.join(_FIELDS | _OF_RAW_FILES)}."
        )
    if value is None or value == "":
        return None
    try:
        if name in _UNITS:
            return _quantity(str(value), _UNITS[name])
        if name in ("half_band", "real_samples"):
            return _truth(str(value))
        if name in ("transmitters", "receivers"):
            return _antennas(value)
        if name == "phase_steps":
            return tuple(to_number(str(step).strip()) for step in _listed(value))
        if name == "gains":
            return tuple(map(_gain, _listed(value)))
        return to_whole(str(value))
    except ValueError as error:
        raise InputError(f"In {name!r}, {error}. Correct it.") from None


def _listed(value: Any) -> list[Any]:
    members = value if isinstance(value, list) else re.split("[,;]", str(value))
    if len(members) > _LONGEST_LIST:
        raise ValueError(f"there are more than {_LONGEST_LIST} values")
    return members


def _antennas(value: Any) -> tuple[int, ...]:
    """Numbers, or runs such as 0-15."""
    numbers: list[int] = []
    for run in re.findall(r"[^,;\s]+", " ".join(map(str, _listed(value)))):
        numbers = _listed([*numbers, *to_channels(run)])
    return tuple(numbers)


def _quantity(text: str, units: dict[str, int]) -> float:
    """A number in SI units, or with one of these."""
    match = _QUANTITY.fullmatch("".join(text[:80].lower().translate(_PLAIN).split()))
    if not match or (match[2] and match[2] not in units):
        raise ValueError(f"{text[:40]!r} is not a number with a decimal point, bare or in {', '.join(units)}")
    return float(Decimal(match[1]).scaleb(units.get(match[2], 0)))


def _truth(text: str) -> bool:
    if (truth := _TRUTHS.get(text.strip().lower())) is None:
        raise ValueError(f"{text[:40]!r} is neither true nor false")
    return truth


def _gain(value: Any) -> complex:
    if isinstance(value, list) and len(value) == 2:
        return complex(*(to_number(str(part).strip()) for part in value))
    return complex(to_number(str(value).strip(), kind=complex))


def _check_units(given: dict[str, Any]) -> None:
    """Radar people think in GHz, MHz/us and us. Such numbers with no unit would give wrong points, and no error."""
    sweep = given["slope"] * given["samples"] / (given["sample_rate"] or 1)
    for name, is_odd, example in (
        ("start_frequency", given["start_frequency"] < 1e8, "77 GHz"),
        ("chirp_seconds", given["chirp_seconds"] >= 1, "100 us"),
        ("sample_rate", given["samples"] > 1.001 * given["sample_rate"] * given["chirp_seconds"], "5 MHz"),
        ("slope", not _LEAST_SWEEP < sweep < given["start_frequency"], "30 MHz/us"),
    ):
        if is_odd:
            raise InputError(
                f'Its {name} of {given[name]:g} does not fit the rest. Give it in SI units, or as "{example}".'
            )
