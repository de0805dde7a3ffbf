import numpy as np
import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from doa_sbl.files import results_csv, results_json
from doa_sbl.files.result_columns import as_stored

EDGES = [np.nan, np.inf, -np.inf, -0.0, -4e-7, 1e-5, 9.4e-6, 9.9999e-6, 999999999.9999996, 1e9, 1e16, 7.7e10, 1e20]
NUMBERS = st.floats(-1e290, 1e290) | st.floats(-400, 400) | st.floats(-1e-4, 1e-4) | st.sampled_from(EDGES)


def assert_printed_as_a_library_does(columns):
    stored = [(values + 0).tolist() for values in as_stored(columns).values()]  # adding 0 turns -0 into 0
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*stored, strict=True)]
    objects = [orjson.dumps({"capture": "a\n"} | row | {"station": "b"}) + b"\n" for row in rows]
    assert results_json.lines("a\n", columns, {"station": "b"}) == objects
    cells = [[orjson.dumps(value).removesuffix(b".0").replace(b"null", b"") for value in row.values()] for row in rows]
    assert results_csv.rows("a.0", columns) == b"".join(b",".join([b"a.0", *row]) + b"\n" for row in cells)


@settings(deadline=None)
@given(st.lists(st.tuples(st.integers(0, 10**15), NUMBERS, NUMBERS), max_size=5))
def test_any_number_is_printed_as_a_library_prints_it(table):
    names = ["frame", "time_s", "utc_s"]
    assert_printed_as_a_library_does({name: np.array([row[i] for row in table]) for i, name in enumerate(names)})


def test_a_long_table_with_numbers_of_every_size_keeps_its_order():
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, 10_000)) * 10.0 ** rng.integers(-10, 18, (3, 10_000))
    assert_printed_as_a_library_does({"frame": np.arange(10_000), "time_s": a, "x_m": b, "y_m": c.round(2)})
