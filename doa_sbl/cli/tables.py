"""Result rows on a terminal."""

import math
from typing import Any

from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_UNITS = {"deg": "deg", "db": "dB", "s": "s", "m": "m", "mps": "m/s"}


def print_table(title: str, columns: dict[str, NDArray[Any]], *, with_header: bool = True) -> None:
    """Print result columns, with each standard error beside its value. Columns that say nothing are left out."""
    table = Table(
        title=Text(title) if with_header else None, box=box.SIMPLE_HEAD, show_header=with_header, show_edge=False
    )
    cells = []
    for name, values in columns.items():
        errors = columns.get(name.replace("_deg", "_std_deg")) if name.endswith("_deg") else None
        is_unknown = all(map(math.isnan, values)) or (name == "elevation_deg" and not values.any())
        if "_std_" in name or is_unknown:
            continue
        label, _, unit = name.rpartition("_")
        heading = f"{label.replace('_', ' ').replace('snr', 'SNR')} ({_UNITS[unit]})" if unit in _UNITS else name
        table.add_column(heading, justify="right", min_width=len(heading) + 2 * (errors is not None))
        digits = {"db": 1, "s": 3, "frame": 0}.get(unit, 2)
        texts = [f"{value:z.{digits}f}" for value in values]
        cells.append(texts if errors is None else [f"{a} ± {b:.2f}" for a, b in zip(texts, errors, strict=True)])
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    Console().print(table)
