"""Numbers as they are typed into a table's cells."""

import re
from typing import Any

from doa_sbl.model.errors import InputError

_LONGEST = 120
_GLANCE = 100  # rows and columns
_AMBIGUOUS = (
    "Line {}: the {} in {} may be a decimal mark or part thousands. "
    "Save the table with commas between cells, decimal points and no thousands separator."
)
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


def has_decimal_commas(rows: list[list[str]], lines: list[int], separator: str) -> bool:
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
        raise InputError(_AMBIGUOUS.format(doubtful[0], "comma", doubtful[1]))
    if separator == ";":  # as in the countries that part thousands by points
        _check_points(rows[:_GLANCE], lines)
    return False


def _check_points(rows: list[list[str]], lines: list[int]) -> None:
    """Refuse 20.000 beside a bare 0: no program writes decimals so, but some write thousands so."""
    cells = {cell: line for line, row in zip(lines, rows, strict=False) for cell in row[:_GLANCE] if is_number(cell)}
    grouped = [cell for cell in cells if _EITHER.fullmatch(cell.replace(".", ","))]
    whole = [cell for cell in cells if re.fullmatch(r"[-+]?\d{1,3}", cell)]
    rounded = [cell for cell in grouped if cell.endswith("0")]
    if rounded and whole and len(grouped) + len(whole) == len(cells):
        raise InputError(_AMBIGUOUS.format(cells[rounded[0]], "point", rounded[0]))


def _ends_in_comma(cell: str) -> bool:
    """Whether the last mark in a cell is a comma that can be a decimal one."""
    return cell.rfind(",") > cell.rfind(".") and not (cell.count(",") > 1 and _GROUPED[","].fullmatch(cell))
