"""A dictionary from a file, through the readers of captures."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from doa_sbl.files.captures import read_capture
from doa_sbl.files.captures.contents import reading
from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings

MAX_VALUES = 50_000_000


def load_dictionary(path: str | Path, variable: str | None = None) -> NDArray[Any]:
    """The matrix (M, N) in a .npy, .npz, .mat, .h5 or text file, as it was saved. `variable` picks one of several."""
    try:
        contents = read_capture(path, Settings(variable=variable))
        try:
            named = {name.lstrip("/"): part for name, part in contents.variables.items()}
            parts = contents.segments or [part for name, part in named.items() if variable in (None, name)]
            matrices = [part.samples for part in parts if len(part.samples.shape) == 2 and min(part.samples.shape) > 1]
            if len(matrices) != 1:
                choice = f" Pick one with --variable: {', '.join(named)}." if named else " Save it as (M, N)."
                raise InputError(f"It gives {len(matrices)} matrices, and one is needed.{choice}")
            rows, columns = matrices[0].shape
            if rows * columns > MAX_VALUES:
                raise InputError(f"It is {rows} x {columns}, past the limit of {MAX_VALUES} entries. Use fewer atoms.")
            with reading():
                return matrices[0].read(0, 0, rows).copy()
        finally:
            contents.close()
    except InputError as error:
        raise InputError(f"Cannot read a dictionary from {path}. {error}") from None
