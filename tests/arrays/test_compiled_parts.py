"""Lanes, records and the cache key."""

import copy

import numpy as np
import pytest
from bench_scenes import normal

from arrays.jit import compiled
from arrays.jit.compiled import kernel
from arrays.jit.lanes import DOUBLES, SINGLES, load, nearest, root, scratch, splat, store, total
from arrays.jit.structs import Complex2, Real1, Struct, zeros


class Inner(Struct):
    values: Real1
    scale: float = 0.0


class Outer(Struct):
    count: int = 0
    inner: Inner
    table: Complex2


@kernel
def _arithmetic(values, out):
    summed = splat(0.0)
    for n in range(0, len(values), DOUBLES):
        lanes = load(values, n)
        summed += lanes
        store(out, n, root(lanes * lanes + 1.0) / 2.0 - nearest(lanes))
    return total(summed)


@kernel
def _double_singles(values, out):
    for n in range(0, len(values), SINGLES):
        store(out, n, 2 * load(values, n))


@kernel
def _swap_parts_and_reverse(values, out):
    spare = scratch(len(values))
    for n in range(0, len(values), DOUBLES):
        real, imag = load(values, n)
        store(spare, n, (imag, real))
    for n in range(len(values)):
        out[n] = spare[len(values) - 1 - n]


@kernel
def _fill(outer):
    for row in range(outer.table.shape[0]):
        for column in range(outer.table.shape[1]):
            outer.table[row, column] = row + 1j * outer.inner.scale * outer.inner.values[column]
            outer.count += 1


@pytest.mark.parametrize("count", [1, 7, 8, 9, 16, 37])
def test_lanes_match_numpy_and_stop_at_the_end(count):
    rng = np.random.default_rng(count)
    values, out = 5 * rng.normal(size=count + 20), np.full(count + 20, 99.0)
    assert _arithmetic(values[:count], out[:count]) == pytest.approx(values[:count].sum())
    np.testing.assert_allclose(out, [*(np.hypot(values, 1) / 2 - np.rint(values))[:count], *[99] * 20])
    singles = np.full(count + 20, 99, np.float32)
    _double_singles(values[:count].astype(np.float32), singles[:count])
    np.testing.assert_allclose(singles, [*2 * values[:count], *[99] * 20], rtol=1e-6)
    numbers, swapped = normal(rng, count), np.empty(count, complex)
    _swap_parts_and_reverse(numbers, swapped)
    np.testing.assert_array_equal(swapped, 1j * numbers[::-1].conj())


def test_compiled_code_reads_and_writes_a_record():
    outer = Outer(inner=Inner(values=[1, 2, 3], scale=0.5), table=zeros(2, 3, dtype=complex))
    _fill(outer)
    assert outer.count == 6
    np.testing.assert_array_equal(outer.table, np.arange(2)[:, None] + [0.5j, 1j, 1.5j])


def test_work_arrays_start_on_a_cache_line():
    assert all(zeros(size, dtype=np.float32).ctypes.data % 64 == 0 for size in range(1, 20))


def test_the_cache_key_follows_an_imported_file(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_ROOT", tmp_path)
    (tmp_path / "arrays").mkdir()
    (tmp_path / "top.py").write_text("from arrays.middle import f\n")
    (tmp_path / "arrays/middle.py").write_text("from arrays.bottom import g\n")
    digests = set()
    for text in ("g = 1", "g = 2"):
        (tmp_path / "arrays/bottom.py").write_text(text)
        compiled._digest.cache_clear()
        digests.add(compiled._digest(tmp_path / "top.py"))
    assert len(digests) == 2


class Scaled(Struct):
    values: Real1
    scale: float = 1.5
    offset: int = -2


@kernel
def _scaled_sum(scaled):
    summed = 0.0
    for value in scaled.values:
        summed += scaled.scale * value
    return summed + scaled.offset


def test_a_record_starts_at_its_declared_defaults():
    assert _scaled_sum(Scaled(values=[1, 3])) == 4
    assert _scaled_sum(Scaled(values=[1, 3], scale=0)) == -2


def test_compiled_code_sees_what_python_assigns():
    scaled = Scaled(values=np.zeros(2))
    scaled.values, scaled.offset = np.arange(5), 1
    assert (_scaled_sum(scaled), scaled.offset) == (16, 1)


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda: Scaled(values=[1], scael=2), "no field scael"),
        (lambda: Scaled(scale=2), "needs a value for values"),
        (lambda: Scaled(values=np.ones((2, 2))), "has 1 axes"),
        (lambda: Outer(inner=Scaled(values=[1]), table=[[1]]), "must be a Inner"),
        (lambda: setattr(Scaled(values=[1]), "valeus", [2]), "no field valeus"),
        (lambda: delattr(Scaled(values=[1]), "values"), "still points"),
        (lambda: copy.deepcopy(Scaled(values=[1])), "original's memory"),
    ],
)
def test_a_record_refuses_mistakes(mistake, text):
    with pytest.raises((TypeError, AttributeError), match=text):
        mistake()
