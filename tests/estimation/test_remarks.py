import pytest

import doa_sbl as ds


@pytest.mark.parametrize(
    ("array", "elevation", "options", "is_told"),
    [
        (ds.uca(16, 2), 20, {"method": "music"}, True),
        (ds.uca(16, 2), 20, {"refine": False}, True),
        (ds.uca(16, 2), 20, {}, False),
        (ds.uca(9, 0.7), 50, {}, False),
        (ds.uca(9, 0.7), 0, {}, False),
        (ds.uca(16, 2), 0, {"elevation": 0}, False),
        (ds.uca(16, 2), 20, {"elevation": (0, 90)}, False),
        (ds.ula(16), 20, {}, False),
    ],
)
def test_a_search_of_the_horizon_says_what_it_may_miss(array, elevation, options, is_told):
    result = ds.estimate(ds.simulate(array, 100, elevation, snapshots=100, seed=0), array, **options)
    assert ("Only the horizon" in str(result)) == is_told
