"""Refuses, before a run, the outputs that would fail or do harm at its end."""

from collections.abc import Iterable
from pathlib import Path

import click

from doa_sbl.model.errors import InputError


def check_outputs(
    inputs: Iterable[str | Path | None],
    *,
    results: str | None = None,
    rows: str | None = None,
    plot: str | None = None,
    array: str | None = None,
    other: str | None = None,
) -> None:
    """Check the names of estimated `results`, an evaluation's `rows`, a `plot`, a calibrated `array` and any `other`.

    --settings counts as an input.
    """
    from doa_sbl.files.overwriting import CALIBRATION, PICTURE, RESULTS, TABLE, check_output, is_input

    given = [(results, RESULTS), (rows, TABLE), (plot, PICTURE), (array, CALIBRATION), (other, None)]
    outputs = [(name, kind) for name, kind in given if name]
    inputs = [*inputs, click.get_current_context().params.get("settings_file")]
    if len({Path(name).resolve() for name, _ in outputs}) < len(outputs):
        raise InputError("--out and --plot name the same file. Give each its own.")
    for name, kind in outputs:
        if is_input(name, inputs):
            raise InputError(f"Writing {name} would overwrite an input. Give the output another name.")
        if kind:
            check_output(name, kind)
        if (path := Path(name).resolve()).is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
