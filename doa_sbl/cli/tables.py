"""Result rows on a terminal."""

import math
from collections.abc import Sequence
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from doa_sbl.model import utc

Columns = dict[str, NDArray[Any]]

# By the last word of a column's name: its unit, and the decimals to show.
_UNITS = {
    "wavelengths": ("wavelengths", 1),
    "deg": ("deg", 2),
    "db": ("dB", 1),
    "s": ("s", 4),
    "m": ("m", 2),
    "mps": ("m/s", 2),
    "hz": ("Hz", 0),
    "dps": ("deg/s", 2),
}


def informative(columns: Columns) -> list[str]:
    """The columns worth a place of their own: not standard errors, unknown values, or elevations that are all 0."""
    names = [
        name
        for name, values in columns.items()
        if "_std_" not in name and not np.isnan(values).all() and (name != "elevation_deg" or values.any())
    ]
    return [name for name in names if name != "distance_wavelengths" or "distance_m" not in names]


def print_table(title: str, columns: Columns, names: Sequence[str] | None = None, *, with_header: bool = True) -> None:
    """Print the columns `names`, by default the informative ones, with each standard error beside its value.

    Widths do not depend on ordinary values, so that a table without a header continues the one before it.
    """
    table = Table(box=box.SIMPLE_HEAD, show_header=with_header, show_edge=False, padding=(0, 0, 0, 1))
    cells = []
    for name in informative(columns) if names is None else names:
        stem, _, ending = name.rpartition("_")
        unit, digits = _UNITS.get(ending, ("", 0 if columns[name].dtype.kind in "iu" else 2))
        label = f"{stem.replace('_', ' ').replace('snr', 'SNR')}\n({unit})" if unit else name
        texts = ["" if math.isnan(value) else f"{value:z.{digits}f}" for value in columns[name]]
        if name == "utc_s":
            label, texts = "UTC", ["" if math.isnan(value) else utc.as_text(value)[11:23] for value in columns[name]]
        errors = columns.get(f"{stem}_std_{ending}")
        if errors is not None:
            texts = [f"{a} ± {b:.2f}" if math.isfinite(b) else a for a, b in zip(texts, errors, strict=True)]
        width = max(*map(len, label.split("\n")), 14 if errors is not None else 8 if ending == "s" else 6)
        table.add_column(label, justify="right", min_width=width, no_wrap=True)
        cells.append(texts)
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    console = Console()
    # On a narrow terminal the lines wrap, which is better than numbers cut short.
    needed = console.measure(table, options=console.options.update_width(1000)).maximum
    if with_header:
        console.print(Text(title, style="italic"), soft_wrap=True)
    Console(width=max(console.width, needed)).print(table)


def print_tracks(capture: str, summary: Columns) -> None:
    """One line for each track, on stderr."""
    lines = [dict(zip(summary, values, strict=True)) for values in zip(*summary.values(), strict=True)]
    texts = [_describe_track(line) for line in lines] or ["No tracks. One starts once a source has shown a few times."]
    click.echo("\n".join(f"{capture}: {text}" for text in texts), err=True)


def _describe_track(line: dict[str, Any]) -> str:
    is_timed = math.isfinite(line["first_s"])
    span = "{first_s:.2f} to {last_s:.2f} s" if is_timed else "frames {first_frame} to {last_frame}"
    parts = [f"{line['frequency_hz'] / 1e6:.4f} MHz"] if "frequency_hz" in line else []
    if is_object := "x_m" in line:
        parts.append("x {x_m:z.2f} m ({vx_mps:+z.2f} m/s), y {y_m:z.2f} m ({vy_mps:+z.2f} m/s)".format_map(line))
    for name in () if is_object else ("azimuth", "elevation"):
        if line[f"{name}_std_deg"] > 0:
            rate = f" ({line[f'{name}_rate_dps']:+z.2f} deg/s)" if is_timed else ""
            parts.append(f"{name} {line[f'{name}_deg']:z.2f} +/- {line[f'{name}_std_deg']:.2f} deg{rate}")
    parts += [f"bearing {line['bearing_deg']:.1f} deg"] if "bearing_deg" in line else []
    start = f"track {line['track']}, {span.format_map(line)}, measured in {line['measured_frames']} frames"
    return f"{start}, last at {', '.join(parts)}"
