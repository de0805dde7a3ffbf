import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_sbl.files import results_csv
from doa_sbl.model.errors import CaptureError

NUMBERS = st.floats(-1e9, 1e9) | st.sampled_from([np.nan, np.inf, -0.0, 1e-7, 10.0, 100.5])


def parse(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.just("null[1.0,2],.npy"),
    st.lists(st.tuples(st.integers(0, 10**12), NUMBERS, NUMBERS), max_size=5),
)
def test_the_standard_reader_gets_back_what_was_written(name, table):
    columns = {key: np.array([row[i] for row in table]) for i, key in enumerate(["frame", "a", "b"])}
    read = parse(results_csv.rows(name, columns))
    assert len(read) == len(table)
    for (capture, frame, *cells), (number, *values) in zip(read, table, strict=True):
        assert capture in (name, "./" + name)
        assert frame == str(number)
        for cell, value in zip(cells, values, strict=True):
            assert float(cell) == pytest.approx(value, abs=1e-6) if np.isfinite(value) else cell == ""


@pytest.mark.parametrize("name", ["=1+1.npy", "+30deg.npy", "-30deg.npy", "@a.npy", " =2.npy"])
def test_a_name_never_becomes_a_formula_and_still_names_its_file(name):
    assert parse(results_csv.rows(name, {"frame": np.arange(1)}))[0][0] == "./" + name


def test_an_ordinary_path_is_written_as_given():
    columns = {"frame": np.arange(2), "time_s": np.arange(2) / 2.4e6, "azimuth_deg": np.array([-1e-9, 30.1234567])}
    assert results_csv.rows("day 1/a=b.npy", columns) == b"day 1/a=b.npy,0,0,0\nday 1/a=b.npy,1,4.17e-7,30.123457\n"


def test_rows_with_other_columns_never_go_under_the_header():
    file = io.BytesIO()
    table = results_csv.Writer(file)
    table.write(("frame",), b"a,0\n")
    with pytest.raises(CaptureError, match="range_m"):
        table.write(("frame", "range_m"), b"b,0,1\n")
    table.finish()
    assert file.getvalue() == b"capture,frame\na,0\n"
