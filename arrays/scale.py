"""Catches positions that were given in the wrong unit."""

import numpy as np

from arrays.errors import InputError
from arrays.sensor_array import SensorArray

SMALLEST_APERTURE = 0.02  # wavelengths
# Between neighbours, in wavelengths. Metres read as wavelengths give 0.002 at 77 GHz; mm read as m give 500.
SMALLEST_SPACING, LARGEST_SPACING = 0.008, 40.0


def check_scale(array: SensorArray) -> None:
    """Refuse an array whose size in wavelengths no direction finder has."""
    offsets = array.positions - array.positions.mean(axis=0)
    sides = np.ptp(offsets @ np.linalg.svd(offsets, full_matrices=False)[2].T, axis=0)
    aperture = sides.max()
    spacing = aperture / max(len(array) ** (1 / np.sum(sides > 0.05 * aperture)) - 1, 1)
    is_small = aperture < SMALLEST_APERTURE or (array.unit is None and spacing < SMALLEST_SPACING)
    if not is_small and spacing <= LARGEST_SPACING:
        return
    if array.unit is None:
        remedy = "Positions without a unit are wavelengths: give the unit ('m', 'cm' or 'mm') and the frequency."
    else:
        speed = f"{array.speed:g} m/s" if array.speed else "that of light"
        remedy = f"Check the unit ({array.unit}), the frequency ({array.frequency:g} Hz) and the speed ({speed})."
    raise InputError(
        f"The aperture is {aperture:.3g} wavelengths for {len(array)} elements, which is too "
        f"{'small' if is_small else 'large'} to be meant and suggests a wrong unit. {remedy}"
    )
