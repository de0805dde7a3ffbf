"""A capture's spectra as an .npz file, written part by part so that they need not fit in memory."""

import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.batch.layout import SPECTRA, name_for
from doa_sbl.files.batch.parts import Part
from doa_sbl.files.batch.record import VERSION


def spectra_name(capture: str) -> str:
    """The file of a capture's spectra, from the batch's folder."""
    return f"{SPECTRA}/{name_for(capture)}.npz"


def save_spectra(path: Path, grid: bytes, frames: int, parts: Iterable[Part]) -> None:
    """Write `grid` (N, 2) in degrees and `spectrum` (frames, N), from parts in order. A missing frame is NaN."""
    size = len(grid) // 16
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in {"version": np.array(VERSION), "grid": np.frombuffer(grid).reshape(size, 2)}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, values)
        with archive.open("spectrum.npy", "w", force_zip64=True) as member:
            layout = {"descr": "<f8", "fortran_order": False, "shape": (frames, size)}
            np.lib.format.write_array_header_1_0(member, layout)
            for part in parts:
                spectra = zlib.decompress(part.spectra) if part.grid == grid else b""
                member.write(spectra)
                member.write(np.full(min(part.step, frames - part.start) * size - len(spectra) // 8, np.nan).tobytes())
