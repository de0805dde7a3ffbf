import doa_sbl as ds
from doa_sbl.evaluation.portrait import plot_array


def test_a_rings_bound_is_drawn_level():
    figure = plot_array(ds.uca(5, 0.36), None, None, managed=False)
    (bound,) = [axes for axes in figure.axes if "Cramer-Rao" in axes.get_title()]
    low, high = bound.get_ylim()
    assert high > 2 * low
