"""Numbers as they are typed into a table's cells."""

import re
from typing import Any

from doa_sbl.model.errors import InputError

_LONGEST = 120
_PLAIN = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'", "*": ""}
)
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark} ']\d{{3}})+(?:[^\d{mark} ']\d+)?") for mark in ",."}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def to_number(cell: str, decimal_comma: bool = False, kind: type = float) -> Any:
    """A cell as `kind`, float or complex. Complex numbers may be written as 1+2i, (1+2j) or 1 + 2i."""
    if not decimal_comma:
        try:
            return kind(cell)
        except ValueError:
            pass
    text, grouping = cell.translate(_PLAIN).lstrip("'"), "." if decimal_comma else ","
    if _GROUPED[grouping].fullmatch(text):
        text = re.sub(f"[{grouping} ']", "", text)
    if grouping not in text and len(text) <= _LONGEST:
        text = re.sub(r" *([-+]) *", r"\1", text.lower()).replace(",", ".").replace("+-", "-").replace("d", "e")
        try:
            return kind(re.sub(r"i(?=\)?$)", "j", text))
        except ValueError:
            pass
    if not cell:
        raise ValueError("a value is missing")
    mixed = " among numbers with a decimal comma" if decimal_comma and "." in cell else ""
    raise ValueError(
        f"{cell[:40]!r} is not a {'real ' if kind is float and is_number(cell) and not mixed else ''}number{mixed}"
    )


def is_number(cell: str) -> bool:
    """Whether a cell is a real or complex number, with either decimal mark. A bare i or j is a name."""
    if len(cell) > _LONGEST or cell.lower() in ("i", "j"):
        return False
    try:
        to_number(cell, _ends_in_comma(cell), complex)
    except ValueError:
        return False
    return True


def has_decimal_commas(rows: list[list[str]], lines: list[int]) -> bool:
    """Whether the commas in these cells are decimal marks. If they may as well part thousands, that is an error."""
    doubtful = None
    for line, row in zip(lines, rows, strict=True):
        if "," in "".join(row):
            for cell in row:
                if _EITHER.fullmatch(cell):
                    doubtful = doubtful or (line, cell)
                elif _ends_in_comma(cell) and is_number(cell):
                    return True
    if doubtful and not any("." in cell and is_number(cell) for row in rows for cell in row):
        raise InputError(
            "Line {}: the comma in {} may be a decimal mark or part thousands. ".format(*doubtful)
            + "Save the table with decimal points and no thousands separator."
        )
    return False


def _ends_in_comma(cell: str) -> bool:
    """Whether the last mark in a cell is a comma that can be a decimal one."""
    return cell.rfind(",") > cell.rfind(".") and not (cell.count(",") > 1 and _GROUPED[","].fullmatch(cell))
