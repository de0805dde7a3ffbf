"""A scan of five channels at 2.4 MS/s with ten emitters, from samples as a stream delivers them to rows."""

import argparse
import time

import numpy as np

from arrays.layouts import uca
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.sources.framing import Framer

CARRIER, RATE, PIECE = 433e6, 2.4e6, 1 << 20
ARRAY = uca(5, 0.25, unit="m", frequency=CARRIER)
# The offset and the width in kHz, and the SNR in dB within that width.
EMITTERS = [
    (-1000, 125, 5),
    (-750, 200, 15),
    (-420, 25, 20),
    (-420, 25, 25),
    (-150, 12.5, 10),
    (60, 0.01, 40),
    (300, 12.5, 45),
    (325, 12.5, 10),
    (560, 50, 15),
    (900, 125, 0),
]


def piece(rng):
    """Samples (5, PIECE) that can be repeated without a seam, and each emitter's azimuth."""
    offsets = np.fft.fftfreq(PIECE, 1 / RATE)
    spectrum = rng.standard_normal((5, 2 * PIECE)).view(complex)
    azimuths = (137.5 * np.arange(len(EMITTERS)) + rng.uniform(0, 360)) % 360 - 180
    for (offset, width, snr_db), azimuth in zip(EMITTERS, azimuths, strict=True):
        cells = np.flatnonzero(np.abs(offsets - 1e3 * offset) <= 500 * width)
        signal = 10 ** (snr_db / 20) * rng.standard_normal(2 * len(cells)).view(complex)
        spectrum[:, cells] += np.outer(ARRAY.at(CARRIER + 1e3 * offset).steering(azimuth), signal)
    return np.fft.ifft(spectrum, norm="ortho").astype(np.complex64), azimuths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of the stream")
    pieces = max(round(parser.parse_args().seconds * RATE / PIECE), 1)
    samples, azimuths = piece(np.random.default_rng(0))
    settings = Settings(scan=True)
    framer = Framer(settings, ARRAY, RATE)

    def scan_piece():
        return [process(block, settings, workers=1) for block in framer.push(samples)]

    scan_piece()
    clock, cpu = time.perf_counter(), time.process_time()
    results = [each for _ in range(pieces) for each in scan_piece()]
    clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
    frames = sum(each.frames for each in results)
    offset = np.concatenate([each.columns["frequency_hz"] for each in results]) / 1e3 - CARRIER / 1e3
    azimuth = np.concatenate([each.columns["azimuth_deg"] for each in results])
    right = sum(
        np.sum((np.abs(offset - centre) < width / 4 + 1) & (np.abs((azimuth - truth + 180) % 360 - 180) < 3))
        for (centre, width, _), truth in zip(EMITTERS, azimuths, strict=True)
    )
    seconds = frames * framer.frame_seconds
    print(f"{len(offset) / frames:.2f} rows a frame, {right / frames:.2f} of them right, for {len(EMITTERS)} emitters")
    print(f"one thread: {seconds / clock:.1f} times real time by the clock, {seconds / cpu:.1f} by CPU time")


if __name__ == "__main__":
    main()
