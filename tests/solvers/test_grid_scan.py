"""The scan through shifted sectors, against the whole dictionary."""

import numpy as np
import plain
import pytest
from compiling import compiled

import doa_sbl as ds
from arrays.angles import unit_vectors
from arrays.sectors import cut_sectors
from arrays.view import field_of_view
from doa_sbl.solvers.engine.dictionary import multiply, new_dictionary, weigh

RNG = np.random.default_rng(0)
GAINS = RNG.uniform(0.5, 2, 48) * np.exp(2j * np.pi * RNG.random(48))


def along(steps, axis=(0, 1, 0)):
    return ds.SensorArray(np.outer(steps, axis))


def panel(rows, columns, first, second):
    i, j = np.mgrid[:rows, :columns].reshape(2, -1) / 2
    return ds.SensorArray(np.outer(i, first) + np.outer(j, second))


SHIFTED = {
    "line": (ds.ula(64), {}),
    "odd line": (along(np.arange(37) * 0.43), {}),
    "wide line": (along(np.arange(24) * 1.5, (0.6, 0.8, 0)), {}),
    "part of a line's view": (ds.ula(100), {"azimuth": (-20, 50), "elevation": 30}),
    "mast": (along(np.arange(40) / 2, (0, 0, 1)), {}),
    "shuffled thinned line": (along(RNG.permutation(120)[:50] / 2), {}),
    "random line": (along(RNG.uniform(0, 100, 70)), {}),
    "calibrated line": (ds.ula(48).calibrated(ds.Calibration(GAINS)), {}),
    "panel": (panel(12, 10, (0, 1, 0), (0, 0, 1)), {}),
    "turned panel": (panel(9, 14, (0.6, 0.8, 0), (0, 0, 1)), {}),
    "field": (ds.SensorArray(RNG.uniform(-4, 4, (30, 3)) * [1, 1, 0]), {"elevation": (0, 90)}),
    "ceiling": (panel(10, 10, (1, 0, 0), (0, 1, 0)), {"elevation": (-90, 0)}),
}
WHOLE = {
    "small line": (ds.ula(6), {}),
    "ring": (ds.uca(40, 3.0), {}),
    "near source": (ds.ula(64).focused(100), {}),
    "coupled line": (ds.ula(48).calibrated(ds.Calibration(np.eye(48) + 0.05 * np.eye(48, k=1))), {}),
    "bent line": (ds.SensorArray(ds.ula(64).positions + np.outer(RNG.normal(size=64), [0.01, 0, 0])), {}),
}


@compiled
def _scan(dictionary, vectors, sums, out, weights, energies):
    multiply(dictionary, vectors, sums, out)
    weigh(dictionary, weights, energies)


@pytest.mark.parametrize("name", SHIFTED | WHOLE)
def test_a_scan_is_the_product_with_the_responses_and_covers_the_view(name):
    array, limits = (SHIFTED | WHOLE)[name]
    array, view, size = array.centred(), field_of_view(array, **limits)[1], len(array)
    sectors, rng = cut_sectors(array, view), np.random.default_rng(1)
    assert (len(sectors.shifts) > 1) == (name in SHIFTED)
    dictionary, is_kept = new_dictionary(sectors, 0)
    directions, is_inside = sectors.directions[is_kept], sectors.is_inside[is_kept]
    assert view.contains(directions).all()

    vectors, weights = plain.noise(rng, 3, size), rng.random(size)
    singles = np.stack([vectors.real, vectors.imag], axis=2)[:, dictionary.order].astype(np.float32, order="C")
    out, energies = np.empty((3, 2, len(directions)), np.float32), np.empty(len(directions), np.float32)
    _scan(dictionary, singles, np.empty((size, 32), np.float32), out, weights, energies)
    atoms = array.steering(*directions.T)
    is_exact = is_inside & (_from_rim(array, view, directions) > 0.3)
    np.testing.assert_allclose(
        np.hypot(*out.swapaxes(0, 1))[:, is_exact], abs(vectors @ atoms.conj())[:, is_exact], atol=0.01
    )
    np.testing.assert_allclose(energies, weights**2 @ abs(atoms) ** 2, rtol=1e-4)

    anywhere = array.steering(*(rng.uniform(*span[:2], 400) for span in (view.azimuth, view.elevation)))
    atoms, anywhere = (a / np.linalg.norm(a, axis=0) for a in (atoms[:, is_inside], anywhere))
    is_plane = view.azimuth.is_free and view.elevation.is_free
    assert (abs(anywhere.conj().T @ atoms) ** 2).max(axis=1).min() > (0.75 if is_plane else 0.9)


def _from_rim(array, view, directions):
    """The sine of the angle from a panel's plane, where directions are moved in; 1 for a single angle."""
    if not (view.azimuth.is_free and view.elevation.is_free):
        return np.ones(len(directions))
    return abs(unit_vectors(directions) @ np.linalg.svd(array.positions)[2][2])


def test_a_long_line_stores_a_small_part_of_its_dictionary():
    array = ds.ula(3000).centred()
    sectors = cut_sectors(array, field_of_view(array)[0])
    assert sectors.atoms.size + sectors.shifts.size < 0.03 * len(array) * sectors.is_inside.sum()
