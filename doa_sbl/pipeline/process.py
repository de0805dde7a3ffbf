"""Turns a block of frames into rows. The command line, the window and batch runs all pass through here."""

import pkgutil
from dataclasses import replace

from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings

# Each is called as (block, settings, workers), and imported only when it is needed.
_CHAINS = {
    "snapshots": "doa_sbl.pipeline.narrowband:process_narrowband",
    "covariance": "doa_sbl.pipeline.narrowband:process_narrowband",
    "wideband": "doa_sbl.pipeline.wideband:process_wideband",
    "radar": "doa_sbl.pipeline.radar:process_radar",
}


def process(block: Block, settings: Settings, workers: int | None = None) -> Results:
    """Estimate every frame of `block` on `workers` threads, by default one a core."""
    results: Results = pkgutil.resolve_name(_CHAINS[block.kind])(block, settings, workers)
    return replace(results, notes=block.notes + results.notes)
