"""Simulated drives on uncalibrated boards with multipath, beside an FFT chain that takes the wrap of the tallest beam.

The goal is to do no worse than that chain in any column of any drive.
"""

import argparse
import dataclasses
import sys
from typing import NamedTuple

import numpy as np
from roads import DRIVES, Road

from arrays.boards import board
from doa_sbl.pipeline.radar import estimate_radar

ANGLE_BINS = 64, 32
SAME_AZIMUTH = 8.0  # degrees, since an uncalibrated board squints
WILD = 30.0  # degrees above or below the road


class Score(NamedTuple):
    """Means over the frames. Shares are of the points."""

    found: float  # scatterers with a point at their range, velocity and azimuth
    wrong_wrap: float  # the share whose range and Doppler bin hold a scatterer, but not at that velocity
    ghosts: float  # the share with no scatterer at their range, velocity and azimuth, wrong wraps included
    wild: float  # the share far above or below the road
    azimuth_error: float  # degrees rms, on the scatterers that both chains found, less the board's squint

    def falls_short(self, other):
        """The fields in which this is worse."""
        pairs = zip(self._fields, self, other, strict=True)
        return [name for name, ours, theirs in pairs if (ours < theirs if name == "found" else ours > theirs)]


def fft_chain(cube, name, chirp):
    """Hann windows, a threshold over the median, peaks, and the tallest beam over both angles and the wraps."""
    taper = np.outer(np.hanning(chirp.loops), np.hanning(chirp.samples))[:, None]
    cells = np.fft.fft2(cube * taper, axes=(0, 2))
    power = np.sum(np.abs(cells) ** 2, axis=1)
    neighbours = np.max([np.roll(power, (i, j), axis=(0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0)
    doppler, ranges = np.nonzero((power > 4 * np.median(power, axis=0)) & (power == neighbours))
    slots = len(chirp.transmitters)
    span = slots * chirp.loops
    bins = (doppler[:, None] + chirp.loops * np.arange(slots) + span // 2) % span - span // 2
    motion = np.exp(-2j * np.pi * bins[..., None] * chirp.slots / span)
    places = np.rint(2 * board(name).positions[:, 1:]).astype(int)
    grid = np.zeros((*bins.shape, *ANGLE_BINS), complex)
    grid[:, :, *(places - places.min(axis=0)).T] = (cells[doppler, :, ranges][:, None] * motion).conj()
    beams = np.abs(np.fft.fft2(grid)).reshape(len(bins), -1)
    wrap, across, up = np.unravel_index(beams.argmax(axis=1), grid.shape[1:])
    along_y, along_z = 2 * np.fft.fftfreq(ANGLE_BINS[0])[across], 2 * np.fft.fftfreq(ANGLE_BINS[1])[up]
    along_z *= np.ptp(places[:, 1]) > 0
    velocities = bins[np.arange(len(bins)), wrap] * chirp.velocity_step
    return {
        "range_m": ranges * chirp.range_step - velocities * chirp.centre_frequency / chirp.slope,
        "velocity_mps": velocities,
        "power_db": 10 * np.log10(power[doppler, ranges]),
        "azimuth_deg": np.degrees(np.arctan2(along_y, np.sqrt(np.maximum(1 - along_y**2 - along_z**2, 0)))),
        "elevation_deg": np.degrees(np.arcsin(along_z)),
    }


def ours(cube, name, chirp):
    return estimate_radar(cube, name, chirp, workers=1).points


def score_frame(points, truth, chirp):
    """The score so far, and the error in azimuth by scatterer. A point may lie 1.5 bins from its scatterer."""
    apart = {name: points[name][:, None] - getattr(truth, name) for name in ("range_m", "velocity_mps", "azimuth_deg")}
    span = 2 * chirp.max_velocity
    wraps = np.rint(apart["velocity_mps"] / span)
    beat = apart["range_m"] + wraps * span * chirp.centre_frequency / chirp.slope
    bins = np.hypot(beat / chirp.range_step, (apart["velocity_mps"] - wraps * span) / chirp.velocity_step)
    in_cell = bins < 1.5
    is_at = in_cell & (wraps == 0)
    is_true = is_at & (np.abs(apart["azimuth_deg"]) < SAME_AZIMUTH)
    true = np.flatnonzero(is_true.any(axis=1))
    true = true[points["power_db"][true].argsort()]  # so that a scatterer's strongest point speaks for it
    strongest = np.where(is_true, truth.snr_db - 6 * bins**2, -np.inf)[true].argmax(axis=1)
    errors = dict(zip(strongest, apart["azimuth_deg"][true, strongest], strict=True))
    wrong_wrap = np.mean(in_cell.any(axis=1) & ~is_at.any(axis=1))
    return (len(errors), wrong_wrap, 1 - len(true) / len(bins), np.mean(np.abs(points["elevation_deg"]) > WILD)), errors


def compare(drive, seeds):
    """Our score and the FFT chain's. Each seed is another world and another board."""
    scores, strays = [], []
    for seed in seeds:
        cube, truth = Road(drive, seed).frame()
        both = [score_frame(chain(cube, drive.board, drive.chirp), truth, drive.chirp) for chain in (ours, fft_chain)]
        shared = both[0][1].keys() & both[1][1].keys()
        scores.append([score for score, _ in both])
        if shared:
            errors = np.array([[errors[k] for _, errors in both] for k in shared])
            strays.extend(errors - errors.mean(axis=0))
    return [Score(*each, error) for each, error in zip(np.mean(scores, axis=0), np.std(strays, axis=0), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--phase-error", type=float, default=20, help="degrees rms of each TX and each RX")
    parser.add_argument("--only", choices=DRIVES)
    args, missed = parser.parse_args(), 0
    print(f"{'':22}  found  wrong wrap  ghosts  off the road  azimuth rms")
    for name in [args.only] if args.only else DRIVES:
        drive = dataclasses.replace(DRIVES[name], phase_error=args.phase_error)
        scores = compare(drive, range(args.seed, args.seed + args.frames))
        short = scores[0].falls_short(scores[1])
        for chain, score, verdict in zip(("doa-sbl", "FFT"), scores, (short, ()), strict=True):
            figures = "{:7.1f} {:11.1%} {:7.1%} {:13.1%} {:12.2f}".format(*score)
            print(f"{name:12}{chain:10}{figures}", *(f"SHORT in {field}" for field in verdict), flush=True)
        missed += bool(short)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
