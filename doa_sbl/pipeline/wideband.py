"""Wideband samples to rows."""

from doa_sbl.estimation.wideband import estimate_wideband_many
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.narrowband import estimator_options, results_of


def process_wideband(block: Block, settings: Settings, workers: int | None) -> Results:
    options = {"sample_rate": block.sample_rate, "band": settings.band, **estimator_options(settings)}
    return results_of(block, estimate_wideband_many(block.data, block.array, workers=workers, **options))
