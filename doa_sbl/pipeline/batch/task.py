"""One range of one capture's frames: the unit of work, the same on a thread and on a cluster."""

import contextlib
import threading
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from doa_sbl.files import results_csv
from doa_sbl.files.batch.parts import Part, pack
from doa_sbl.files.captures import read_capture
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.frames import Block
from doa_sbl.model.notes import Note, distinct
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.batch.inputs import Input
from doa_sbl.pipeline.bearing_history import points_of
from doa_sbl.pipeline.isolate import process_around_faults
from doa_sbl.sources.opening import open_source
from doa_sbl.sources.source import Source

_PART_VALUES = 1 << 21  # samples in a part at most, unless one frame has more
_FAST_FRAMES, _SLOW_FRAMES = 8192, 256  # frames in a part at most, with the compiled engine and without
_PART_POINTS = 2048
GRID_CHANGES = "The grid of the spectra changes with the carrier. Fix it with --grid."

# Opening a text file or a compressed one reads all of it, so the next task takes over the source of the last.
_idle: list[tuple[object, Source]] = []
_idle_lock = threading.Lock()


@dataclass(frozen=True)
class BatchTask:
    """The first task of a capture has no `step`. It finds one from the size of a frame, and so fixes all the cuts."""

    capture: Input
    settings: Settings
    spectra: bool
    start: int = 0
    step: int = 0


def run_task(task: BatchTask) -> Part:
    """Estimate the task's frames. Whatever goes wrong is recorded in the part, so that the other tasks go on."""
    part = Part(task.start, task.step)
    rows, points, spectra = [], [], []
    try:
        with _borrow(task) as source:
            for block in _blocks(source, task, part):
                for results in process_around_faults(block, task.settings, workers=1):
                    if task.spectra:
                        spectra += _spectra(results, part)
                    if timeline := results.timeline:
                        part.untracked.append((pack(results.columns), pack(timeline.frames), timeline.scope))
                    else:
                        rows.append(results_csv.rows(task.capture.name, results.columns))
                        points.append(points_of(results))
                        part.columns = tuple(results.columns)
                    part.failed |= results.failed
                    part.tally.add(results)
            part.tally.notes = dict.fromkeys(distinct([*source.notes, *part.tally.notes]))
    except Exception as error:
        part.error = describe(error)
        part.blames_settings = isinstance(error, InputError) and not isinstance(error, CaptureError)
        if task.capture.is_stray_text and not part.total and not isinstance(error, OpenQuestionError):
            part.lacks_samples = isinstance(error, CaptureError) and not _holds_complex_values(task)
    part.rows = b"".join(rows)
    if points:
        every = np.concatenate(points)
        part.points = every[np.random.default_rng(task.start).permutation(len(every))[:_PART_POINTS]].tobytes()
    if part.grid:
        missing = np.full(len(part.grid) // 16, np.nan)
        table = np.array([missing if spectrum is None else spectrum for spectrum in spectra], float)
        part.spectra = zlib.compress(table.tobytes(), 1)
    part.error = _as_given(part.error, task.capture)
    part.tally = replace(part.tally, notes={_note_as_given(note, task.capture): None for note in part.tally.notes})
    return part


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"


def close_idle() -> None:
    """Close the captures that finished tasks left open in this process."""
    with _idle_lock:
        while _idle:
            _idle.pop()[1].close()


@contextlib.contextmanager
def _borrow(task: BatchTask) -> Iterator[Source]:
    identity = (task.capture, task.settings)
    with _idle_lock:
        _idle.sort(key=lambda entry: entry[0] == identity)
        held, source = _idle.pop() if _idle else (None, None)
    if source is None or held != identity:
        if source is not None:
            source.close()
        source = open_source(task.capture.path, task.settings)
    opening_notes = list(source.notes)
    try:
        yield source
    except BaseException:
        source.close()
        raise
    source.notes[:] = opening_notes  # a part must not depend on which parts its worker did before
    with _idle_lock:
        _idle.append((identity, source))


def _holds_complex_values(task: BatchTask) -> bool:
    try:
        contents = read_capture(task.capture.path, task.settings)
    except InputError:
        return False
    contents.close()
    return any(segment.samples.dtype.kind == "c" for segment in contents.segments)


def _blocks(source: Source, task: BatchTask, part: Part) -> Iterator[Block]:
    """The task's frames. The part is told the capture's length and the step on the way."""
    is_fast = task.settings.method in ("sbl", "sure-z") and not task.spectra
    most = task.step or (_FAST_FRAMES if is_fast else _SLOW_FRAMES)
    part.total, part.frame_seconds = source.n_frames or 0, source.frame_seconds and float(source.frame_seconds)
    for block in source.blocks(task.start, min(task.start + most, part.total)):
        part.step = part.step or min(max(_PART_VALUES // block.data[0].size, 1), most)
        left = task.start + part.step - block.first
        yield block.part(0, left)
        if left <= len(block):
            return


def _spectra(results: Results, part: Part) -> list[np.ndarray | None]:
    """The spectrum of each frame, or None for one that failed. The part is told their grid."""
    first = part.start + part.tally.frames
    spectra: list[np.ndarray | None] = []
    for index in range(results.frames):
        estimate = None if first + index in results.failed else results.estimates[index]
        if estimate is not None and not part.grid:
            part.grid = estimate.grid.tobytes()
        if estimate is not None and len(estimate.grid) != len(part.grid) // 16:
            raise CaptureError(GRID_CHANGES)
        spectra.append(None if estimate is None else estimate.spectrum)
    return spectra


def _note_as_given(note: Note, capture: Input) -> Note:
    texts = {name: _as_given(value, capture) for name, value in note.values.items() if isinstance(value, str)}
    return Note(note.kind, note.values | texts)


def _as_given(text: str, capture: Input) -> str:
    """A message with the capture's path as the user gave it, and with no character that cannot be stored."""
    return text.replace(capture.path, capture.name).encode(errors="backslashreplace").decode()
