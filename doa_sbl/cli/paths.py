"""Refuses, before a run, the outputs that would fail or do harm at its end."""

from collections.abc import Iterable
from pathlib import Path

import click

from doa_sbl.model.errors import InputError

_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg")
_TEXT = (".csv", ".tsv", ".txt", ".dat")


def check_outputs(
    inputs: Iterable[str | Path | None], *, rows: str | None = None, plot: str | None = None, other: str | None = None
) -> None:
    """Check the names of a CSV file of `rows`, a `plot` and any `other` file. --settings counts as an input."""
    from doa_sbl.files.captures import CAPTURE_SUFFIXES

    outputs = [Path(name).resolve() for name in (rows, plot, other) if name]
    settings_file = click.get_current_context().params.get("settings_file")
    if {Path(name).resolve() for name in (*inputs, settings_file) if name} & set(outputs):
        raise InputError("An output would overwrite an input. Give it another name.")
    if len(set(outputs)) < len(outputs):
        raise InputError("--out and --plot name the same file. Give each its own.")
    if rows and rows.lower().endswith((*CAPTURE_SUFFIXES, ".sigmf-data")) and not rows.lower().endswith(_TEXT):
        raise InputError(f"The rows are written as CSV, but {rows} is named like a capture. End it with .csv.")
    if plot and Path(plot).suffix.lower() not in _PICTURES:
        raise InputError(f"Cannot save a picture as {plot}. End the name with .png, .pdf or .svg.")
    for path in outputs:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")
