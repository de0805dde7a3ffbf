import numpy as np

from doa_sbl.model.recycling import Recycler


def test_memory_comes_back_only_when_its_last_view_is_dropped():
    recycler = Recycler()
    view = recycler.empty((4, 6), np.float32).view(np.complex64)[1:].T
    assert not np.shares_memory(view, other := recycler.empty((4, 6), np.float32))
    view[:] = 7
    del view
    assert recycler.empty((4, 6), np.float32)[1:, ::2].tolist() == [[7] * 3] * 3
    assert recycler.empty((5,), float).shape == (5,) and other.shape == (4, 6)
