"""Follows the sources from frame to frame, and gives each a file."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from arrays.angles import unit_vectors
from doa_sbl.files.overwriting import is_input
from doa_sbl.files.signal_files import Origin, SigmfSignal, SignalFile, WavSignal
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.pipeline.signals.separation import Part, Tuning, parts_of
from doa_sbl.pipeline.signals.strand import Strand

MOST_FILES = 1000
TOO_MANY = f"Only the first {MOST_FILES} signals were saved. A lower false-alarm rate or a longer frame gives fewer."
_GATE = 10.0  # degrees that a source may move between two sightings
_JITTER = 0.1  # of a frame, by which its time may be off while it still follows the one before


class SignalSaver:
    """Writes source-1.wav, source-2.wav and so on into a folder, or SigMF for complex samples. `inputs` are spared."""

    def __init__(self, folder: str | Path, inputs: Iterable[str | Path | None] = ()) -> None:
        self._folder, inputs = Path(folder), list(inputs)
        if not self._folder.is_dir() and (self._folder.exists() or not self._folder.resolve().parent.is_dir()):
            raise InputError(f"Cannot save signals in {folder}. Name a folder, or a new one in a folder that exists.")
        if taken := next((path for path in self._folder.glob("source-*") if is_input(path, inputs)), None):
            raise InputError(f"Writing {taken} would overwrite an input. Save the signals in another folder.")
        self._files: list[SignalFile] = []
        self._strands: list[Strand] = []
        self._told, self._is_full = 0, False
        self._form: object = None
        self._frame = self._end = self._length = 0  # the next frame, the sample that it starts at, and its length
        self._start_s: float | None = None

    def add(self, capture: str, results: Results, *, may_repeat: bool = False) -> None:
        """What `process` gave for the capture's next block. If frames `may_repeat`, each is saved once."""
        if (block := results.block) is None:  # its frames were refused
            return
        if block.kind in ("radar", "covariance"):
            raise InputError(f"There is no waveform to save in {block.kind} frames, so they give no signals.")
        form = capture, block.sample_rate, block.array.carrier, block.data.dtype.kind
        if form != self._form:
            self._finish_strands()
            self._form = form
        for index, estimate in enumerate(results.estimates):
            if may_repeat and block.first + index < self._frame:
                continue
            start, stop = self._place(block, index)
            parts = parts_of(block, block.data[index], estimate)
            for part, known in zip(parts, self._match(parts, start), strict=True):
                if strand := known or self._begin(capture, block, part):
                    strand.add(part, start, stop)
        for strand in self._strands:
            strand.write()

    def end_capture(self) -> list[str]:
        """Complete the files, and say what each holds."""
        self._finish_strands()
        if not self._end:
            return []
        files, self._told = self._files[self._told :], len(self._files)
        self._frame, self._end, self._length, self._start_s = 0, 0, 0, None
        return [*map(str, files), *[TOO_MANY] * self._is_full] or ["No source was found, so no signal was saved."]

    def _finish_strands(self) -> None:
        with contextlib.ExitStack() as stack:  # so that one file's fault does not cost the others their ends
            while self._strands:
                strand = self._strands.pop()
                stack.callback(strand.file.close)
                stack.callback(strand.finish)

    def _place(self, block: Block, index: int) -> tuple[int, int]:
        """The samples of the capture that a frame spans, with those counted that were lost or never recorded."""
        number, length = block.first + index, block.data.shape[2]
        start = self._end + max(number - self._frame, 0) * (self._length or length)
        if block.time_s is not None and block.sample_rate:
            if self._start_s is None:
                self._start_s = block.time_s[index] - start / block.sample_rate
            timed = round((block.time_s[index] - self._start_s) * block.sample_rate)
            start = timed if timed > start + _JITTER * length else start
        self._frame, self._end, self._length = number + 1, start + length, length
        return start, self._end

    def _match(self, parts: list[Part], start: int) -> list[Strand | None]:
        """Each part's strand, if any. Those of the frame before come first, and then the nearest."""
        matches: list[Strand | None] = [None] * len(parts)
        if not parts or not self._strands:
            return matches
        here, there = (unit_vectors(np.array([one.direction for one in side])) for side in (parts, self._strands))
        angles = np.degrees(np.arccos(np.clip(here @ there.T, -1, 1)))
        pairs = [
            (strand.heard_until != start, angles[k, s] + _GATE * strand.tuning.detuning(part.offset), k, s)
            for k, s in np.argwhere(angles < _GATE).tolist()
            if (strand := self._strands[s]).tuning.holds((part := parts[k]).offset, part.width)
            and strand.file.takes(start // strand.tuning.decimation)
        ]
        for *_, k, s in sorted(pairs):
            if matches[k] is None and self._strands[s] not in matches:
                matches[k] = self._strands[s]
        return matches

    def _begin(self, capture: str, block: Block, part: Part) -> Strand | None:
        self._is_full = len(self._files) == MOST_FILES
        if self._is_full:
            return None
        tuning, rate = Tuning.around(part.offset, part.width), block.sample_rate
        is_sound = block.kind == "wideband" and block.data.dtype.kind != "c"
        centre = (block.array.carrier or 0) + tuning.offset * (rate or 0)
        epoch_s = None if block.epoch_s is None or self._start_s is None else block.epoch_s + self._start_s
        (azimuth, elevation), rate = part.direction, rate and rate / tuning.decimation
        origin = Origin(capture, azimuth, elevation, rate, None if is_sound else centre, epoch_s)
        self._folder.mkdir(exist_ok=True)
        stem = self._folder / f"source-{len(self._files) + 1}"
        self._files.append((WavSignal if is_sound else SigmfSignal)(stem, origin))
        self._strands.append(Strand(self._files[-1], tuning, part.direction))
        return self._strands[-1]
