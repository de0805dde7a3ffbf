"""Calibration of the receiver alone, from one signal that a splitter feeds to every input in place of the antennas."""

import numpy as np

from arrays.calibration import Calibration
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.calibration.channels import noise_levels
from doa_sbl.estimation.calibration.lags import total_lags
from doa_sbl.estimation.calibration.reference import Reference, misfit
from doa_sbl.estimation.calibration.report import HALVES, CalibrationReport, capture_notes
from doa_sbl.model.results import decibels


def fit_splitter(reference: Reference, array: SensorArray) -> CalibrationReport:
    """The geometry plays no part: equal channels would all give the same."""
    given = array.calibration or Calibration(np.ones(len(array)))
    noise = noise_levels([reference], np.ones((1, len(array)), complex), array.calibrated(None).in_use)
    mixing = (given.mixing.T / np.where(given.gains, given.gains, 1) * reference.signature).T
    calibration = Calibration(mixing, noise, array.carrier, total_lags(reference.lags, array)).normalised()
    before = misfit(reference.signature / np.sqrt(noise), given.gains / np.sqrt(noise))
    before_db, after_db = decibels([float(before), reference.repeat]).tolist()
    notes = capture_notes([reference], calibration, array)
    notes.append("A splitter does not show the antennas, or cables ahead of it. Its own ports must be equal.")
    if given.has_coupling:
        notes.append("The coupling of the earlier calibration was kept, and its gains replaced.")
    return CalibrationReport(array.calibrated(calibration), calibration, before_db, after_db, tuple(notes), HALVES)
