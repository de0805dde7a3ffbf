"""The elements' complex values, from columns or variables named as I and Q, or as magnitude and phase."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.header import (
    PART_WORDS,
    holds_complex,
    in_degrees,
    in_element_order,
    part_of,
    states_angle_unit,
    words,
)
from doa_sbl.files.table import Table
from doa_sbl.model.errors import InputError

Named = Sequence[tuple[str, NDArray[Any]]]
NAME_THE_PARTS = (
    "Each element needs complex numbers, or two columns named like re1 and im1, or like db1 and deg1 "
    "(lin1 for a linear magnitude, rad1 for radians). Rename the columns."
)


def element_values(table: Table, columns: Sequence[int]) -> tuple[NDArray[Any], list[int]]:
    """(rows, elements) from these columns, and the ones that were used. It is real if nothing says otherwise."""
    names = table.header or [""] * table.width
    written = [column for column in columns if holds_complex(table, column)]
    if not written and (parts := [column for column in columns if part_of(names[column])]):
        named = [(names[column], values) for column, values in zip(parts, table.numbers(parts).T, strict=True)]
        return np.stack(complex_parts(named), axis=1), parts
    stems = [re.sub(r"[\W\d_]+", "", name.lower()) for name in names]
    if written:  # a real column is then an element's only if it is named like one, or is the reference of the others
        like = {stems[column] for column in written}
        columns = [
            column for column in columns if stems[column] in like or (table.numbers([column], complex) == 1).all()
        ]
    if not columns:
        raise InputError(NAME_THE_PARTS)
    used = [columns[index] for index in in_element_order([names[column] for column in columns])]
    values = table.numbers(used, complex)
    return values if written or values.imag.any() else values.real.copy(), used


def complex_parts(named: Named) -> list[NDArray[np.complex128]]:
    """Each element's complex values, from two real ones that are named as I and Q, or as magnitude and phase."""
    firsts = [item for item in named if part_of(item[0]) not in ("imag", "phase")]
    seconds = _partners(firsts, [item for item in named if part_of(item[0]) in ("imag", "phase")])
    _check_phase_unit([item for item in seconds if part_of(item[0]) == "phase"])
    order = in_element_order([name for name, _ in firsts])
    with np.errstate(all="ignore"):  # what is not finite counts as missing
        return [_joined(*firsts[index], *seconds[index]) for index in order]


def _partners(firsts: Named, seconds: Named) -> Named:
    """For each first part, the second whose name is otherwise the same. Of equal names, they go in turn."""
    for is_telling in (lambda word: word not in PART_WORDS, str.isdigit):
        keys = [[list(filter(is_telling, words(name))) for name, _ in side] for side in (firsts, seconds)]
        if firsts and sorted(keys[0]) == sorted(keys[1]):
            turns = [sorted(range(len(side)), key=side.__getitem__) for side in keys]
            return [seconds[second] for _, second in sorted(zip(*turns, strict=True))]
    raise InputError(f"The header's columns do not pair up. {NAME_THE_PARTS}")


def _check_phase_unit(phases: Named) -> None:
    """A phase with no unit is in degrees only if it leaps further than radians do, even unwrapped ones."""
    bare = [np.nan_to_num(values) for name, values in phases if not states_angle_unit(name)]
    if any(values.any() for values in bare):
        leap = max(np.abs(np.diff(values, axis=0)).max(initial=0) for values in bare)
        if leap <= 6.3 or max(np.abs(values).max() for values in bare) < 45:
            name = next(name for name, _ in phases if not states_angle_unit(name))
            raise InputError(f"{name!r} may be in degrees or radians. Add the unit to each phase: (deg) or (rad).")


def _joined(name: str, first: NDArray[Any], other: str, second: NDArray[Any]) -> NDArray[np.complex128]:
    kinds = part_of(name), part_of(other)
    if kinds == ("real", "imag"):
        return first + 1j * second
    is_linear = kinds[0] == "linear" or (kinds[0] == "magnitude" and not (first < 0).any())
    if kinds[1] != "phase" or not (is_linear or kinds[0] == "db"):
        raise InputError(f"{name!r} may be in dB or linear, or does not go with {other!r}. {NAME_THE_PARTS}")
    return (first if is_linear else 10 ** (first / 20)) * np.exp(1j * np.radians(in_degrees(other, second)))
