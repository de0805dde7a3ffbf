"""Numbers as they are typed into a table's cells."""

import contextlib
import re
from typing import Any

from doa_sbl.model.errors import InputError

_LONGEST = 120
_PLAIN = str.maketrans("\u2212\u2013\xa0\u202f\u2009\u2019", "--   '", "*")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark} ']\d{{3}})+(?:[^\d{mark} ']\d+)?") for mark in ",."}
_BRACKETED = re.compile(r"\([^ijIJ]*\)")  # a spreadsheet's negative number, which Python would take as positive
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")


def to_numbers(cells: list[str], decimal_comma: bool, kind: type) -> list[Any]:
    """As `to_number` for each cell, but a row that is written plainly is converted at once."""
    text = "\n".join([*cells, ""])
    if not (decimal_comma and "." in text) and text.count(")") == text.count("j)"):
        with contextlib.suppress(ValueError):
            plain = (text.replace(",", ".") if decimal_comma else text).replace("i\n", "j\n")
            return list(map(kind if "j" in plain else float, plain.split("\n")[:-1]))
    return [to_number(cell, decimal_comma, kind) for cell in cells]


def to_number(cell: str, decimal_comma: bool = False, kind: type = float) -> Any:
    """A cell as `kind`, float or complex. Complex numbers may be written as 1+2i, (1+2j) or 1 + 2i."""
    try:
        return kind("" if decimal_comma or _BRACKETED.fullmatch(cell) else cell)
    except ValueError:
        text, grouping = cell.translate(_PLAIN).lstrip("'").lower(), "." if decimal_comma else ","
    if _GROUPED[grouping].fullmatch(text):
        text = re.sub(f"[{grouping} ']", "", text)
    try:
        if grouping not in text and len(text) <= _LONGEST and not _BRACKETED.fullmatch(text):
            text = re.sub(r" *([-+]) *", r"\1", text).replace(",", ".").replace("+-", "-").replace("d", "e")
            return kind(re.sub(r"i(?=\)?$)", "j", text))
    except ValueError:
        pass
    wanted = "a number with a decimal comma" if decimal_comma else "a real number" if kind is float else "a number"
    raise ValueError(f"{cell[:40]!r} is not {wanted}" if cell else "a value is missing")


def is_number(cell: str) -> bool:
    """Whether a cell is a real or complex number, with either decimal mark. A bare i or j is a name."""
    try:
        to_number(cell, _ends_in_comma(cell), complex)
    except ValueError:
        return False
    return cell.lower() not in ("i", "j")


def has_decimal_commas(rows: dict[int, list[str]], separator: str) -> bool:
    """Whether the commas in these rows, by line, are decimal marks. A mark that may part thousands is an error."""
    if separator != ";" and not any("," in "".join(row) for row in rows.values()):
        return False  # semicolons come from where points may part thousands
    if any(_is_telling(cell) for row in rows.values() for cell in row if "," in cell and _ends_in_comma(cell)):
        return True
    marked = {cell: line for line, row in rows.items() for cell in row if "," in cell or "." in cell}
    if not any(map(_is_telling, marked)):
        for cell, line in marked.items():
            if is_number(cell) and ("," in cell or separator == ";"):
                raise InputError(
                    f"Line {line}: the mark in {cell} may be a decimal mark or part thousands. "
                    "Save the table with commas between cells, decimal points and no thousands separator."
                )
    return False


def _is_telling(cell: str) -> bool:
    """Whether a cell with a mark is a number that shows what the mark means."""
    return is_number(cell) and not _EITHER.fullmatch(cell)


def _ends_in_comma(cell: str) -> bool:
    """Whether the last mark in a cell is a comma that can be a decimal one."""
    return cell.rfind(",") > cell.rfind(".") and not (cell.count(",") > 1 and _GROUPED[","].fullmatch(cell))
