import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doa_sbl.files.numerals import to_number, to_numbers
from doa_sbl.files.table import parse_table, read_table
from doa_sbl.model.errors import InputError

VALUES = [[0, 0.5, -1.25], [2, 1500.5, 3]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n0,0.5,-1.25\n2,1500.5,3\n",
        "x;y;z\r\n0;0,5;-1,25\r\n2;1.500,5;3\r\n",
        'x,y,z\n"0","0,5","-1,25"\n"2","1500,5","3"',
        'x,y,z\n0,0.5,-1.25\n2,"1,500.5",3',
        "x\ty\tz\r0\t0.5\t\u22121.25\r2\t1500.5\t3\r",
        "x   y  z\n0  0,5   -1,25\n 2 1500,5 3",
        "# x y z\n0 5e-1 -1.25\n2 1.5005D3 3 # last",
        "Positions, 2024\nsep=;\n;;\nx;y;z;\n\n0;0.5;-1.25;\n;;\n2;1500.5;3;\nMeasured with a ruler",
        "| x | y | z |\n|---|---|---|\n| 0 | 0.5 | -1.25 |\n| 2 | 1500.5 | 3 |",
        ",x,y,z\n,0,0.5,-1.25\n,x,y,z\n,2,1500.5,3",
        "% from MATLAB\nx, y, z\n0, 0.5, -1.25;\n2, 1500.5, 3;",
    ],
)
def test_forms_of_one_table(text):
    table = parse_table(text)
    assert table.header == ["x", "y", "z"]
    assert table.numbers().tolist() == VALUES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "t.csv").write_text("Maße\nx,y,z\n0,0.5,-1.25\n2,1500.5,3\n", encoding)
    assert read_table(tmp_path / "t.csv").numbers().tolist() == VALUES


@pytest.mark.parametrize(
    "text", ["1+2i,-3-0.5i", " (1+2j)  (-3+-0.5j)", "1.0 + 2.0i   -3.0 - 0.5i", "1+2i;-3-0,5i", "1 + 2*i\t-3 - .5*i"]
)
def test_complex_cells(text):
    assert parse_table(text).numbers(kind=complex).tolist() == [[1 + 2j, -3 - 0.5j]]


def test_units_labels_and_one_column():
    table = parse_table("name,x,y\n,mm,mm\nleft,0,1\nright,0,2")
    assert table.header == ["name", "x (mm)", "y (mm)"]
    assert not table.is_numeric(0)
    assert parse_table("y\n0,0\n0,5\n1,0").numbers().tolist() == [[0], [0.5], [1]]
    assert parse_table("0,0\n0,5\n1,0").numbers().tolist() == [[0, 0], [0, 5], [1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,oops,3\n4,5,6\n7,8,9", "Line 2: 'oops'"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8", "Line 4: a value is missing"),
        ("1,2\n3,4\n5,6,7", "Line 3 has 3 cells"),
        ("1;2,500\n3;4", "decimal mark or part thousands"),
        ("0;20.000\n-1.250;4", "mark in 20.000 may be"),
        ("1;2,5\n3;4.25", "Line 2.*decimal comma"),
        ("1,2\n#N/A,4\n5,6", "Line 2"),
        ("only words", "no table of numbers"),
        ("1\0", "not UTF-8 text"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_table(text).numbers()


def test_size_limit(tmp_path):
    (tmp_path / "t.csv").write_text("1,2\n" * 100)
    with pytest.raises(InputError, match="at most"):
        read_table(tmp_path / "t.csv", max_bytes=100)


@given(
    st.lists(st.lists(st.floats(allow_nan=False), min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from([",", ";", "\t", " ", ", "]),
)
def test_numbers_survive(rows, separator):
    text = "\n".join(separator.join(map(repr, row)) for row in rows)
    np.testing.assert_array_equal(parse_table(text).numbers(), rows)


@settings(max_examples=400)
@given(st.text('012.,;|\t \n\r"#-+eijx()m', max_size=40))
def test_any_text_gives_a_table_or_a_message(text):
    try:
        table = parse_table(text)
        assert {len(row) for row in table.rows} == {table.width} != {0}
        assert len(table.header) in (0, table.width)
        table.numbers(kind=complex)
    except InputError:
        pass


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("O.0\n0.5\n1\n1.5", 1),
        ("y\n0.0.\n0.5\n1\n1.5", 2),
        ("1+2x,3+4x,1+1j\n1j,2j,3j\n2j,3j,4j", 1),
        ("1-,2-,3\n1,2,3\n4,5,6", 1),
        ("x,y\n#N/A,#N/A\n0,1\n0,2\n0,3", 2),
        ("name,y\nA1,\nA2,1\nA3,2\nA4,3", 2),
        ("x,y,z\n0,0,0\n0,1,0\n0,2,0\nO,3", 5),
        ("role,y\nTX1,0\nTX2,2\nRX1,0\nRX2,0.5\nRX3,", 6),
        ("name,x,y\nA1,0,0\nA2,0,1\nA3,0,2\nA4,0", 5),
    ],
)
def test_a_damaged_row_is_neither_header_nor_footer(text, line):
    table = parse_table(text)
    with pytest.raises(InputError, match=f"Line {line}:"):
        table.numbers([column for column in range(table.width) if table.is_numeric(column)], complex)


def test_a_line_has_no_more_cells_than_a_table_has_lines():
    with pytest.raises(InputError, match="Line 1 has over"):
        parse_table("1," * 2**20 + "1")


@given(
    st.lists(
        st.text("01.,-+ij()e ", max_size=6) | st.sampled_from(["1.5", "2,5", "1+2i", "(1-2j)", "(3)"]), max_size=3
    ),
    st.booleans(),
    st.sampled_from([float, complex]),
)
@settings(max_examples=500)
def test_a_row_at_once_gives_what_its_cells_give(cells, decimal_comma, kind):
    try:
        expected = [to_number(cell, decimal_comma, kind) for cell in cells]
    except ValueError as error:
        with pytest.raises(ValueError, match=re.escape(str(error))):
            to_numbers(cells, decimal_comma, kind)
    else:
        assert to_numbers(cells, decimal_comma, kind) == expected
