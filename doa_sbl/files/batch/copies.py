"""A batch's rows in other formats than CSV."""

import logging
from collections.abc import Iterable
from pathlib import Path

from doa_sbl.files.batch.layout import COPIES, RESULTS
from doa_sbl.files.point_clouds import check_points
from doa_sbl.files.result_files import check_writer, copy_rows, format_of
from doa_sbl.model.errors import InputError


def plan_copies(folder: Path, formats: Iterable[str], has_points: bool) -> list[Path]:
    """The files for these formats. What would fail at the end of the run is refused now."""
    names = dict.fromkeys(f"results.{name.lower().lstrip('.')}" for name in formats)
    paths = [folder / name for name in names if name != RESULTS]
    for path in paths:
        if path.name not in COPIES:
            known = ", ".join(Path(name).suffix[1:] for name in COPIES)
            raise InputError(f"There is no format {path.suffix[1:]!r}. Choose from {known}.")
        check_points(path, has_points)
        check_writer(path)
        if path.is_file() and path.stat().st_size and not format_of(path).holds_results(path):
            raise InputError(f"{path} holds something other than rows, so it is not replaced. Move it away.")
    return paths


def write_copies(folder: Path, paths: list[Path]) -> None:
    for path in paths:
        copy_rows(folder / RESULTS, path)
    for path in (folder / name for name in COPIES):
        if path not in paths and path.exists():
            logging.getLogger("doa_sbl").warning("%s is from before this run. Ask for its format to renew it.", path)
