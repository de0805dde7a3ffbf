"""Keeps a bad frame from taking the rest of its block with it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process


def process_around_faults(block: Block, settings: Settings, workers: int | None = None) -> Iterator[Results]:
    """As `process`, in consecutive pieces. A frame that is refused comes as a failed one, with the cause."""
    try:
        results = process(block, settings, workers)
    except (InputError, np.linalg.LinAlgError) as error:
        # A frame of zeros is always valid, so if this raises as well, the settings are at fault and not a frame.
        silence = process(replace(block.part(0, 1), data=np.zeros_like(block.data[:1])), settings, workers)
        if len(block) == 1:
            columns = {name: values[:0] for name, values in silence.columns.items()}
            failed = {block.first: str(error)}
            yield Results(columns, frames=1, failed=failed, notes=block.notes, timeline=silence.timeline)
        else:
            yield from process_around_faults(block.part(0, len(block) // 2), settings, workers)
            yield from process_around_faults(block.part(len(block) // 2, len(block)), settings, workers)
    else:
        yield results
