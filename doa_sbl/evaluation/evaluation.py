"""The outcome of a sweep, as a table, a CSV file and a figure."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files import results_csv
from doa_sbl.files.atomic import replacing, save_figure
from doa_sbl.files.overwriting import TABLE, check_ending

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Evaluation:
    """One row for each layout, method and point. `evaluation["rmse_deg"]` gives a column; NaN means not measured.

    Attributes:
        columns: by name, as in the CSV file. `layout` is there if layouts were compared.
        swept: the name of the column that varies.
        notes: why a method was left out at some points.
    """

    columns: dict[str, NDArray[Any]]
    swept: str
    notes: list[str]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __repr__(self) -> str:
        names = list(self.columns)
        shown = [*names[: names.index("method") + 1], self.swept, *names[names.index("trials") + 1 :]]
        cells = [[name, *(_text(value, 3) for value in self.columns[name])] for name in shown]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
        return "\n".join("  ".join(row) for row in zip(*padded, strict=True))

    def csv(self) -> bytes:
        """The table with its header. What was not measured is an empty cell."""
        cells = zip(*self.columns.values(), strict=True)
        rows = ([results_csv.path_text(v) if isinstance(v, str) else _text(v, 6) for v in row] for row in cells)
        return b"".join(map(results_csv.line, [self.columns, *rows]))

    def save(self, path: str | Path) -> None:
        """Write the table as CSV."""
        check_ending(path, TABLE)
        with replacing(path) as file:
            file.write(self.csv())

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the error, resolution, false alarms and time over the sweep, and save the figure if `path` is given."""
        from doa_sbl.plots.sweep import sweep_figure

        figure = sweep_figure(self.columns, self.swept, managed=path is None)
        if path is not None:
            save_figure(figure, path)
        return figure


def _text(value: Any, digits: int) -> str:
    if not isinstance(value, np.floating):
        return str(value)
    return "" if np.isnan(value) else f"{value:z.{digits}g}"
