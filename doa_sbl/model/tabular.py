"""What results with one row a source have in common."""

import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from numpy.typing import NDArray

if TYPE_CHECKING:
    from pandas import DataFrame


class Tabular:
    """Gives a class with `columns` and `notes` a DataFrame and a table in notebooks."""

    if TYPE_CHECKING:

        @property
        def columns(self) -> Mapping[str, NDArray[Any]]: ...

        @property
        def notes(self) -> Sequence[str]: ...

    def to_dataframe(self) -> "DataFrame":
        """One row a source, under the column names of the command line's CSV."""
        from pandas import DataFrame

        return DataFrame(self.columns)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        """Or pandas and NumPy would make one column of objects."""
        raise TypeError("A result is not an array. Call its to_dataframe(), or read a column of its `columns`.")

    def _repr_html_(self) -> str:
        table = self.to_dataframe().to_html(max_rows=20, float_format="{:z.6g}".format, na_rep="", index=False)
        return table + "".join(f"<p>{html.escape(line)}</p>" for line in self._footer())

    def _footer(self) -> Sequence[str]:
        """The lines under a notebook's table."""
        return self.notes
