"""The header decides what a table holds, and what it leaves open is refused."""

import numpy as np
import pytest
from capture_files import samples, scene
from hypothesis import given
from hypothesis import strategies as st

import doa_sbl as ds

DATA = scene(20)
ONE = DATA[:, 0]
SHUFFLED = [2, 0, 3, 1]
POINTS = np.array([[0, 0, 0], [25, 0, 0], [50, 5, 0], [25, 40, 0]])
AZIMUTHS = np.arange(-60, 61, 5)
RESPONSES = np.exp(1j * np.pi * np.outer(np.arange(4), np.sin(np.radians(AZIMUTHS))))


def table(header, *columns, separator=","):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([header] * bool(header) + rows)


def written(folder, text):
    (folder / "a.csv").write_text(text, encoding="utf-8")
    return folder / "a.csv"


def shuffled(values, label="{}"):
    return [label.format(value) for value in np.asarray(values)[SHUFFLED].tolist()]


def long_rows(label):
    rows = [f"{n},{label.format(m)},{DATA[m, n].real},{DATA[m, n].imag}" for n in range(20) for m in range(4)]
    return "snapshot,channel,re,im\n" + "\n".join(np.random.default_rng(0).permutation(rows))


SERIES = {
    "numbers from 1": table("1,2,3,4", *DATA),
    "numbers out of order": table("3,1,4,2", *DATA[SHUFFLED]),
    "numbers after a time": table("time,5,6,7,8", np.arange(20) / 7, *DATA),
    "pandas": table(",0,1,2,3", range(20), *DATA),
    "numbers over I and Q": table("1,1,2,2,3,3,4,4", *DATA.T.copy().view(float).T),
    "labels": table("Mic 3,mic 1,MIC4,Mic_02", *DATA[SHUFFLED]),
    "a bare index": table("", range(1, 21), *DATA),
    "a bare time": table("", np.arange(20) ** 1.1, *DATA),
    "an index of any name": table("Messung,a,b,c,d", range(20), *DATA),
    "labelled rows": table("", shuffled(range(4), "ch{}"), *DATA[SHUFFLED].T),
    "numbered rows": table("", shuffled(range(4)), *DATA[SHUFFLED].T),
    "Q before I": table("Q0,Q1,Q2,Q3,I3,I2,I1,I0", *DATA.imag, *DATA.real[::-1]),
    "Q before I, unnumbered": table("Q,I," * 4, *(part for row in DATA for part in (row.imag, row.real))),
    "two rows of names": table("ch3,,ch1,,ch4,,ch2,\n" + "I,Q," * 4, *DATA[SHUFFLED].T.copy().view(float).T),
    "radians": table("mag1,mag2,mag3,mag4,rad1,rad2,rad3,rad4", *abs(DATA), *np.angle(DATA)),
    "one row a sample": long_rows("{}"),
    "one labelled row a sample": long_rows("Mic {}"),
}
SNAPSHOTS = {
    "degrees": table("mag,deg", abs(ONE), np.angle(ONE, deg=True)),
    "decibels": table("S21 (°);S21 (dB)", np.angle(ONE, deg=True), 20 * np.log10(abs(ONE)), separator=";"),
    "radians": table("Amplitude,Phase [radians]", abs(ONE), np.angle(ONE)),
    "a row of units": table("abs,phase\n,rad", abs(ONE), np.angle(ONE)),
    "plainly degrees": table("magnitude,phase", abs(ONE), np.angle(ONE, deg=True)),
    "Q before I": table("Quadrature,In-phase", ONE.imag, ONE.real),
    "an index named i": table("i,re,im", range(4), ONE.real, ONE.imag),
    "a bare index": table("", range(4), ONE.real, ONE.imag),
    "index and channel": table("index,channel,value", range(4), shuffled(range(4), "ch{}"), ONE[SHUFFLED]),
    "another column": table("element,value,snr", range(4), ONE, [20.5, 21, 19, 20]),
    "names of two words": table("Q data  I data", ONE.imag, ONE.real, separator=" "),
    "named rows": table("", ["Q", "I"], *np.c_[ONE.imag, ONE.real]),
    "one frequency": table("freq,re,im", ["77 GHz"] * 4, ONE.real, ONE.imag),
}


@pytest.mark.parametrize("name", SERIES)
def test_a_time_series(tmp_path, name):
    np.testing.assert_allclose(samples(written(tmp_path, SERIES[name])), DATA)


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_one_snapshot(tmp_path, name):
    np.testing.assert_allclose(samples(written(tmp_path, SNAPSHOTS[name])), ONE[:, None])


def test_a_first_row_of_whole_numbers_can_be_data(tmp_path):
    for text in ("0,1\n1,1j\n2,-1\n3,-1j", "1,0\n0,1\n-1,0\n0,-1", "1,1,1,1\n1,1j,-1,-1j"):
        assert samples(written(tmp_path, text))[:, -1].tolist() == [1, 1j, -1, -1j]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("mag,phase", abs(ONE), np.angle(ONE)), "degrees or radians"),
        (table("mag,phase", abs(ONE), [0, 3, 6, 9]), "degrees or radians"),
        (table("mag,deg", -abs(ONE), np.angle(ONE, deg=True)), "dB or linear"),
        (table("power,deg", abs(ONE), np.angle(ONE, deg=True)), "dB or linear"),
        (table("Betrag,Winkel", abs(ONE), np.angle(ONE)), "does not say what its real columns hold"),
        (table("", [1, 1.1, 0.9, 1], [0, 60, 120, 180]), "does not say what its real columns hold"),
        (table("a1,a2,a3,a4,b1,b2,b3,b4", *DATA.imag, *DATA.real), "--iq"),
        (table("I,Q", [1, 0, "(1)", 0], [0, 1, 0, -1]), r"Line 4: '\(1\)' is not"),
        (table("Q data I data", ONE.imag, ONE.real, separator=" "), "does not say what"),
        (table("I1,Q1,I2,Q3", *DATA.real), "do not pair up"),
        (table("f (GHz),a,b,c,d", 2 + np.arange(20) / 10, *DATA), "several frequencies"),
        (table("channel,value", [0, 1, 1, 2], ONE), "from 1 to 2 rows"),
        (table("channel,value", ["B1", "A1", "B2", "A2"], ONE), "give no order"),
    ],
    ids=range(13),
)
def test_a_capture_that_stays_ambiguous(tmp_path, text, cause):
    with pytest.raises(ds.InputError, match=cause):
        samples(written(tmp_path, text))


X, Y = POINTS[SHUFFLED, :2].T


@pytest.mark.parametrize(
    "text",
    [
        table("channel,x,y", shuffled(range(4), "ch{}"), X, Y),
        table("name,x,y", shuffled(range(1, 5), "Mic {}"), X, Y),
        table("channel x y", shuffled(range(1, 5), "Mic {}"), X, Y, separator=" "),
        table("x y", shuffled(range(1, 5)), X, Y, separator=" "),
        table("", shuffled([8, 9, 10, 11], "Ant_{}"), X, Y),
        table("", shuffled(range(4)), X, Y, [0] * 4),
        table("port,x,y", shuffled(list("ABCD")), X, Y),
        table(",element,channel,x,y", range(4), range(4), shuffled(range(4)), X, Y),
        table("serial,x,y", ["SN73", "SN12", "SN95", "SN40"], *POINTS.T[:2]),
        "x (mm),y (mm)\n00,00\n25,00\n50,05\n25,40",
        "# x,y\n0,00\n25,00\n50,05\n25,40",
        "00,00\n25,00\n50,05\n25,40",
        table("y pos  x pos", *POINTS.T[1::-1], separator=" "),
        "y,0,0,5,40\nx,0,25,50,25",
        "mic,M3,M1,M4,M2\n" + table("", ["x", "y"], *POINTS[SHUFFLED, :2]),
    ],
    ids=range(15),
)
def test_positions(tmp_path, text):
    assert ds.load_array(written(tmp_path, text)).coordinates.tolist() == POINTS.tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10,00\n25,00\n50,05\n25,40", "x and y, or one number with a decimal comma"),
        ("0,0\n0,5\n1,0\n1,5", "x and y, or one number with a decimal comma"),
        ("1,2,3\n0,0.5,1\n0,0,0", "the columns' numbers"),
        ("2,1\n0,0\n1,0.5", "may be x, or the elements' numbers"),
        ("height,width\n0,0\n0,0.5\n0.5,0", "which column is which"),
        ("y,x\n5,0,0\n0,0.5,1\n0,1,2", "2 names, but its rows have 3"),
        ("channel,y\nleft,1\nch1,0\nch2,0.5", "give no order"),
        ("y pos x pos\n0 0\n0.5 0\n1 0", "cannot be matched"),
        ("Kanal,y\n2,0.5\n1,0\n3,1", "may number the channels"),
        ("channel,y\n3 of 3,1\nch1,0\nch2,0.5", "give no order"),
        ("channel,y\nch1,0\nch1,0.5\nch2,1", "same number"),
    ],
)
def test_positions_that_stay_ambiguous(tmp_path, text, cause):
    with pytest.raises(ds.InputError, match=cause):
        ds.load_array(written(tmp_path, text))


@given(
    st.permutations(range(12)),
    st.sampled_from(["{}", "{:02}", "ch{}", "Mic {}", "RX{}", "#{}"]),
    st.sampled_from(",;\t"),
)
def test_rows_in_any_order(tmp_path, order, label, separator):
    text = table(f"y{separator}channel", np.divide(order, 2), map(label.format, order), separator=separator)
    assert ds.load_array(written(tmp_path, text)).coordinates[:, 1].tolist() == list(np.arange(12) / 2)


def long_responses():
    rows = [
        f"2.4 GHz,{azimuth},Ant {m + 1},1,{np.angle(RESPONSES[m, n])}"
        for m in SHUFFLED
        for n, azimuth in enumerate(AZIMUTHS)
    ]
    return "\n".join(["frequency,azimuth,element,magnitude,phase (radians)", *rows])


@pytest.mark.parametrize(
    "text",
    [
        table("azimuth,3,1,4,2", AZIMUTHS, *RESPONSES[SHUFFLED]),
        table("n,azimuth_rad,Mic 3,Mic 1,Mic 4,Mic 2", range(25), np.radians(AZIMUTHS), *RESPONSES[SHUFFLED]),
        table(",az,Q1,Q2,Q3,Q4,I1,I2,I3,I4", range(25), AZIMUTHS, *RESPONSES.imag, *RESPONSES.real),
        long_responses(),
    ],
    ids=range(4),
)
def test_measured_responses(tmp_path, text):
    response = ds.load_array(written(tmp_path, text)).steering(30)
    np.testing.assert_allclose(response / response[0], [1, 1j, -1, -1j], atol=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table("az,lin1,lin2,phase1,phase2", AZIMUTHS, *abs(RESPONSES[:2]), *np.angle(RESPONSES[:2])), "or radians"),
        (table("azimuth,a,b,c,d", np.radians(AZIMUTHS), *RESPONSES), "If they are radians"),
    ],
    ids=["phase", "azimuth"],
)
def test_radians_must_be_named(tmp_path, text, cause):
    with pytest.raises(ds.InputError, match=cause):
        ds.load_array(written(tmp_path, text))
