"""Finds one frame's sources: adds the best atom while it is significant and no echo, then drops what is not needed."""

import math
from typing import NamedTuple

import numpy as np

from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.wideband.bursts import burst_behind, is_brief
from doa_sbl.estimation.wideband.clusters import OVERHEAD, Cluster, find_clusters, is_fringe
from doa_sbl.estimation.wideband.echoes import Likeness
from doa_sbl.estimation.wideband.fit import NOWHERE, WidebandFit, look
from doa_sbl.estimation.wideband.kernels.model import MAX_ATOMS, NOISES, WHITE
from doa_sbl.estimation.wideband.planning import WidebandPlan
from doa_sbl.estimation.wideband.spectra import Spectra, cut_out
from doa_sbl.solvers.engine.significance import KNOWN, log_chance

MAX_SOURCES = 12
_MAJOR = 0.3  # an echo with this part of the last source's gain may hide further sources
_PUZZLING = 4.0  # times the misfit of chance
_DOUBTFUL = 10.0  # a source that seems significant even with its strength divided by this needs no exact test
_CHANCE_PEAK = 9.0  # three standard deviations, squared
_CLEAR = 0.5  # log evidence a snapshot, by which a tone's atom beats the noises
_LOOSE = 0.5  # of a tone's power: atoms that hold less have only caught it in a sidelobe
_FIRST_SHARE, _LATER_SHARE = 0.3, 0.9  # of a tone's power, that its atom must hold


class Reading(NamedTuple):
    """What a fit's atoms stand for."""

    fit: WidebandFit
    sources: list[Cluster]  # strongest first
    echoes: list[int]


class WidebandSearch:
    """`n_sources` is None to count them."""

    def __init__(self, plan: WidebandPlan, spectra: Spectra, n_sources: int | None, false_alarm: float) -> None:
        self._plan, self._spectra, self._told, self._false_alarm = plan, spectra, n_sources, false_alarm
        self._bins = plan.bins(spectra, spectra.levelled)
        self._scanned: tuple[WidebandFit, Reals, Reals, Complexes] | None = None

    def run(self) -> tuple[WidebandFit, Reals, list[Cluster]]:
        """The final fit, its atoms' standard errors (K, 2) in radians, and the atoms of each source."""
        reading = self._prune(self._grow())
        fit = reading.fit
        if not len(fit):
            return fit, np.empty((0, 2)), []
        slope, information, beams = self._scan(fit)
        errors = fit.standard_errors((slope.sum(axis=0) ** 2 / information.sum(axis=0)).max() - _CHANCE_PEAK, beams)
        return fit, errors, reading.sources if self._told is None else self._as_told(reading, self._told)

    def _scan(self, fit: WidebandFit) -> tuple[Reals, Reals, Complexes]:
        """The slope and information (groups, N) of a new atom at each point of the grid, and the fit's beams."""
        if not (self._scanned and self._scanned[0] is fit):
            scores, beams = look(self._bins, fit.directions, fit.variances, self._plan.grid)
            self._scanned = fit, scores[0], scores[1] + 1e-300, beams
        return self._scanned[1:]

    def _as_told(self, reading: Reading, count: int) -> list[Cluster]:
        """That many sources. If there are too few, clusters are taken apart, and then echoes count."""
        fit, sources = reading.fit, list(reading.sources)
        sources.sort(key=lambda atoms: self._is_overhead(fit, atoms))
        while len(sources) < count and (clusters := [atoms for atoms in sources if len(atoms) > 1]):
            widest = max(clusters, key=lambda atoms: fit.shares[atoms[1:]].sum())
            place = sources.index(widest)
            sources[place : place + 1] = [[widest[0], *widest[2:]], [widest[1]]]
        return [*sources, *([echo] for echo in reading.echoes)][:count]

    def _is_overhead(self, fit: WidebandFit, atoms: Cluster) -> bool:
        """Whether a source is where noise that all channels share fits, in a sky that the user did not ask for."""
        return self._plan.adds_sky and bool(fit.directions[atoms[0], 1] > OVERHEAD)

    def _grow(self) -> Reading:
        start = np.full((NOISES, len(self._plan.band)), 0.5)
        start[WHITE] += self._bins.floor
        reading, last_gain = Reading(WidebandFit(self._bins, NOWHERE, start), [], []), 0.0
        while len(reading.fit) < MAX_ATOMS and len(reading.sources) < MAX_SOURCES and self._told != 0:
            fit, told = reading.fit, self._told or 0
            gain, trial = self._extend(fit, 1 / fit.dispersion)
            if not self._is_significant(gain) and fit.dispersion.max() > _PUZZLING:
                # The diffuse field can mimic a low tone so well that only its group's misfit gives it away.
                second = self._extend(fit, 1.0 * (fit.dispersion == fit.dispersion.max()))
                gain, trial = second if second[0] > gain else (gain, trial)
            longer = self._read(trial) if self._is_significant(gain) or len(fit) < told else None
            if longer and len(longer.sources) > len(reading.sources):
                last_gain = gain
            elif longer and len(longer.echoes) > len(reading.echoes) and len(longer.sources) >= told:
                longer = longer if gain >= _MAJOR * last_gain else None
            longer = longer or self._with_tone(reading)
            if not longer:
                break
            reading = longer
        return reading

    def _with_tone(self, reading: Reading) -> Reading | None:
        """The reading with one more source for the tones that have none, if there is such a source."""
        fit, tones = reading.fit, self._spectra.tones
        loose = tones[fit.variances[NOISES:, tones].sum(axis=0) < _LOOSE] if len(tones) else tones
        if not len(loose):
            return None
        gain, trial = self._extend(fit, fit.by_group(np.bincount(loose, minlength=len(fit.cost)).astype(float)))
        longer = self._read(trial) if self._is_significant(gain) else reading
        return longer if len(longer.sources) > len(reading.sources) else None

    def _extend(self, fit: WidebandFit, weights: Reals) -> tuple[float, WidebandFit]:
        """The gain of one more atom, and its fit. It starts where the groups, with `weights` (G,), promise most."""
        plan, (slope, information, _) = self._plan, self._scan(fit)
        variances = np.maximum(slope, 0) / information
        best = (weights @ (variances * slope) * plan.favour).argmax()
        directions = np.concatenate([fit.directions, plan.grid[best, None]])
        trial = WidebandFit(
            self._bins, directions, np.concatenate([fit.variances, variances[None, self._bins.groups, best]])
        )
        return self._gain(trial, fit, len(fit)), trial

    def _gain(self, fit: WidebandFit, fewer: WidebandFit, atom: int) -> float:
        """The log evidence for one atom of `fit`.

        A tone is one waveform, so the array's errors do not average out of it, and the cleaner it is the worse it
        fits. That says nothing against its being there: where the atom holds a tone, its gain counts in full.
        """
        tones, gain = self._spectra.tones, fit.gain_over(fewer)
        if not len(tones):
            return gain
        gains = (fewer.cost - fit.cost)[tones]
        shares = fit.variances[NOISES + atom, tones] / fit.variances[:, tones].sum(axis=0)
        is_new = fewer.variances[NOISES:, tones].sum(axis=0) < _LOOSE
        is_held = is_new & (shares > (_LATER_SHARE if len(fewer) else _FIRST_SHARE))
        return max(gain, float(gains[is_held & (gains > _CLEAR * self._bins.snapshots[tones])].sum()))

    def _prune(self, reading: Reading) -> Reading:
        """An early atom may have stood for several sources that now have their own."""
        fit = reading.fit
        while len(fit) > max(self._told or 0, 2):
            strengths = fit.strengths.sum(axis=1)
            weakest = int(strengths.argmin())
            if self._is_significant(strengths[weakest] / _DOUBTFUL):
                break
            fewer = fit.without(weakest)
            if self._is_significant(self._gain(fit, fewer, weakest)):
                break
            fit = fewer
        return reading if fit is reading.fit else self._read(fit)

    def _read(self, fit: WidebandFit) -> Reading:
        """Take the atoms from the strongest down, and set aside those that only repeat the ones before."""
        if len(fit) < 2:
            return Reading(fit, [[0]] * len(fit), [])
        shares, plan, likeness = fit.shares.tolist(), self._plan, Likeness(fit, self._spectra, self._plan.band)
        originals: list[int] = []
        echoes: list[int] = []
        is_burst = is_brief(likeness.energy).tolist()
        for late in sorted(range(len(fit)), key=shares.__getitem__, reverse=True):
            of_bursts = (self._is_of_burst(fit, likeness, late, early) for early in originals if is_burst[early])
            (echoes if likeness.is_echo(late, originals) or any(of_bursts) else originals).append(late)
        sources = find_clusters(fit, likeness, originals, by_azimuth=plan.adds_sky, is_narrow=plan.band.carrier > 0)
        for atoms in [atoms for atoms in sources if any(is_fringe(fit, atoms, cluster) for cluster in sources)]:
            sources.remove(atoms)
            echoes += atoms
        return Reading(fit, sorted(sources, key=lambda atoms: -sum(shares[atom] for atom in atoms)), echoes)

    def _is_of_burst(self, fit: WidebandFit, likeness: Likeness, late: int, early: int) -> bool:
        """Whether atom `late` is heard only during a burst from atom `early`."""
        is_burst = burst_behind(likeness.energy, late, early)
        if is_burst is None:
            return False
        rest = cut_out(self._spectra, is_burst)
        bins = self._plan.bins(rest, rest.levelled)
        start = fit.variances.copy()
        start[WHITE] += bins.floor + 0.1
        quiet = WidebandFit(bins, fit.directions, start, may_turn=False)
        return not self._is_significant(quiet.gain_over(quiet.without(late, may_turn=False)))

    def _is_significant(self, gain: float) -> bool:
        """Whether noise is unlikely to give the best atom this gain.

        In each group the gain is 0 or half a chi-square, with even odds. Their sum is taken as Gamma, with the same
        mean and variance and a slightly longer tail.
        """
        shape, scale = (len(self._bins.edges) - 1) / 5, 1.25
        chance = log_chance(shape, KNOWN, gain / scale / KNOWN, 1, self._plan.length, self._plan.area)
        return gain > 0 and chance < math.log(self._false_alarm)
