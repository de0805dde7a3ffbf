"""A damaged cache costs one compile, and is then whole again."""

import errno
import runpy

import numba
import pytest

from arrays.jit import cache

SOURCE = "from arrays.jit.compiled import kernel\n@kernel\ndef triple(x):\n    return 3 * x\n"
DAMAGE = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeros": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:],
}


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "tiny.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "tiny.py"), run_name="builtins")["triple"]


def hits(triple):
    assert (triple(2), triple(0.5)) == (6, 1.5)
    return sum(triple.stats.cache_hits.values())


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again(tmp_path, fresh_kernel, ending, damage):
    assert hits(fresh_kernel()) == 0
    for path in tmp_path.rglob(f"*.{ending}"):
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert hits(fresh_kernel()) == 0
    assert hits(fresh_kernel()) == 2


def test_code_for_other_types_is_not_taken(tmp_path, fresh_kernel):
    hits(fresh_kernel())
    whole, fractional = sorted(tmp_path.rglob("*.nbc"))
    fractional.write_bytes(whole.read_bytes())
    assert hits(fresh_kernel()) == 1


def test_a_full_disk_leaves_the_kernel_uncached(fresh_kernel, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache._SealedFiles, "_open_for_write", fail)
    assert hits(fresh_kernel()) == hits(fresh_kernel()) == 0
