"""The eigensolver and the frame's subspace, against LAPACK."""

import numpy as np
import plain
import pytest
from compiling import compiled
from hypothesis import given
from hypothesis import strategies as st

from doa_sbl.solvers.algebra import invert_by_rows
from doa_sbl.solvers.hermitian import diagonalise, eigenvalue, entry_of, find_vectors, new_hermitian

SPECTRA = {
    "spread": lambda rng, size: rng.normal(size=size),
    "graded": lambda rng, size: 10 ** rng.uniform(-14, 3, size),
    "repeated": lambda rng, size: rng.integers(0, 3, size).astype(float),
    "one wave": lambda rng, size: np.eye(size)[0] * size,
}


@compiled
def _decompose(eigen, values, vectors, summed):
    diagonalise(eigen)
    for r in range(eigen.order):
        values[r] = eigenvalue(eigen, r)
        if r % 8 == 0:
            find_vectors(eigen, r, min(r + 8, eigen.order), False)
        for i in range(eigen.order):
            vectors[i, r] = entry_of(eigen, r % 8, i)
    find_vectors(eigen, 1, eigen.order, True)
    for i in range(eigen.order):
        summed[i] = entry_of(eigen, 0, i)


def check(matrix, room=0):
    size = len(matrix)
    eigen = new_hermitian(size + room)
    eigen.matrix[:], eigen.order = np.nan, size
    eigen.matrix[np.tril_indices(size)] = matrix[np.tril_indices(size)]
    values, vectors, summed = np.empty(size), np.empty((size, size), complex), np.empty(size, complex)
    _decompose(eigen, values, vectors, summed)
    rounding = 1e-14 * size * np.abs(matrix).max() + 1e-100
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], rtol=1e-8, atol=rounding)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=2e-8 * abs(values).max() + rounding)
    np.testing.assert_allclose(vectors.conj().T @ vectors, np.eye(size), rtol=0, atol=1e-14 * size)
    np.testing.assert_allclose(summed, vectors[:, 1:].sum(axis=1), rtol=0, atol=1e-14 * size)


@pytest.mark.parametrize("spectrum", SPECTRA)
@given(seed=st.integers(0, 10_000), size=st.integers(1, 40), room=st.integers(0, 9))
def test_values_and_vectors_are_lapacks(spectrum, seed, size, room):
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(plain.noise(rng, size, size))[0]
    check((basis * SPECTRA[spectrum](rng, size)) @ basis.conj().T, room)


@pytest.mark.parametrize(
    "matrix",
    [
        np.zeros((5, 5)),
        np.eye(9),
        np.ones((17, 17)),
        np.diag([3.0, 0, 1, 0, 2]),
        np.eye(12)[::-1],
        np.kron(np.eye(3), [[2, 1j], [-1j, 2]]),
        np.diag(abs(np.arange(21.0) - 10)) + np.eye(21, k=1) + np.eye(21, k=-1),  # Wilkinson's close pairs
    ],
)
def test_matrices_with_structure(matrix):
    check(matrix)


@pytest.mark.parametrize("loudness", [1.0, 1e8])
def test_the_inverse_keeps_its_digits_along_a_loud_term(loudness):
    wave = plain.noise(np.random.default_rng(0), 21)
    wave /= np.linalg.norm(wave)
    matrix = np.eye(21) + loudness * np.outer(wave, wave.conj())
    compiled(lambda matrix: invert_by_rows(matrix))(matrix)
    np.testing.assert_allclose(matrix, np.eye(21) - np.outer(wave, wave.conj()) / (1 + 1 / loudness), atol=1e-6)
    assert (wave.conj() @ matrix @ wave).real == pytest.approx(1 / (1 + loudness), rel=1e-4)
