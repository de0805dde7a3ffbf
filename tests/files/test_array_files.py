import json

import h5py
import numpy as np
import pytest
import skrf
from bench_scenes import faults, line, plane_wave, uneven_antennas
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import doa_sbl as ds
from arrays import Calibration
from doa_sbl.files.turntable import read_sweep

AZIMUTHS = np.arange(-60.0, 61, 5)
RESPOND = uneven_antennas(np.random.default_rng(0), line(4))
TABLE = RESPOND(AZIMUTHS)
DECIBELS, DEGREES = 20 * np.log10(np.abs(TABLE)), np.angle(TABLE, deg=True)


def written(folder, text, name="array.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def assert_finds_the_source(array):
    assert ds.estimate(RESPOND(22.2)[:, 0], array, n_sources=1).azimuth == pytest.approx([22.2], abs=0.02)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("0\n0.5\n1.5\n", None),
        ("0, 0.5, 1.5", None),
        ("0 0\n0 0.5\n0 1.5\n", None),
        ("1,0,0,0\n2,0,0.5,0\n3,0,1.5,0\n", None),
        ("\ufeffMy array\r\n\r\nY (mm);X (mm)\r\n0;0\r\n0,5;0\r\n1,5;0\r\n", "mm"),
        ("y,unit\n0,mm\n0.5,mm\n1.5,mm\n", "mm"),
        ("ch2,ch1,ch3\n0.5,0,1.5\n", None),
        ("# unit: cm\nposition\n0\n0.5\n1.5\n", "cm"),
        ("channel,name,y_m,azimuth\n3,c,1.5,0\n1,a,0,0\n2,b,0.5,0\n", "m"),
    ],
)
def test_tables_of_positions(tmp_path, text, unit):
    array = ds.load_array(written(tmp_path, text))
    assert (array.coordinates.tolist(), array.unit) == ([[0, 0, 0], [0, 0.5, 0], [0, 1.5, 0]], unit)


def test_tx_and_rx_in_every_format(tmp_path):
    savemat(tmp_path / "a.mat", {"tx": [0, 2], "rx": [0, 0.5]})
    for path in (
        written(tmp_path, "antenna,y\nRX2,0.5\nTX1,0\nrx1,0\nTX2,2\n"),
        written(tmp_path, '{"tx": [0, 2], "rx": [0, 0.5]}', "a.json"),
        tmp_path / "a.mat",
    ):
        np.testing.assert_array_equal(ds.load_array(path).legs, ds.mimo([0, 2], [0, 0.5]).legs)


def test_the_public_acoular_sample(shared):
    array = ds.load_array(shared / "data/formats/array_64.xml", frequency=2000, speed=343)
    assert array.coordinates[[0, 1, 63]].tolist() == [[0.152, 0.1141, 0], [0.134, 0.1021, 0], [0.0218, -0.0329, 0]]
    np.testing.assert_allclose(array.positions, array.coordinates * 2000 / 343)


def test_acoular_xml(tmp_path):
    text = '<MicArray name="a"><pos Name="1" x="\t0.1\t" y="0" z="0"/><pos x="0" y="-0.2" z="0.3"/></MicArray>'
    array = ds.load_array(written(tmp_path, text, "a.xml"))
    assert (array.coordinates.tolist(), array.unit) == ([[0.1, 0, 0], [0, -0.2, 0.3]], "m")


@pytest.mark.parametrize(
    "array",
    [
        ds.mimo([0, 7.6], [0, 1.9], unit="mm", frequency=79e9).focused(900).without([1]),
        ds.ula(4).calibrated(Calibration(faults(np.random.default_rng(1), 4, -15), [1, 2, np.inf, 1], 433e6)),
        ds.MeasuredArray(AZIMUTHS, TABLE, frequency=2.4e9).calibrated(Calibration([1, -1j, 2, -1])),
    ],
)
def test_json_keeps_everything(tmp_path, array):
    ds.save_array(array, tmp_path / "a.json")
    loaded = ds.load_array(tmp_path / "a.json")
    assert (repr(loaded), loaded.origin) == (repr(array), str(tmp_path / "a.json"))
    assert getattr(loaded.calibration, "id", None) == getattr(array.calibration, "id", None)
    np.testing.assert_array_equal(loaded.centred().response(17), array.centred().response(17))
    with pytest.raises(ds.InputError, match="positions only"):
        ds.save_array(array, tmp_path / "a.csv")


def test_csv_keeps_positions_and_unit(tmp_path):
    ds.save_array(ds.uca(5, 1 / 3, unit="cm"), tmp_path / "a.csv")
    loaded = ds.load_array(tmp_path / "a.csv")
    assert (loaded.coordinates.tolist(), loaded.unit) == (ds.uca(5, 1 / 3).coordinates.tolist(), "cm")


def csv_of(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in np.vstack(columns).T.tolist())])


def long_table():
    rows = [
        f"{frequency},{azimuth},{m + 1},{DECIBELS[m, n]},{DEGREES[m, n] * (frequency == 2.4)}"
        for frequency in (2.4, 5.8)
        for m in (2, 0, 3, 1)
        for n, azimuth in enumerate(AZIMUTHS)
    ]
    return "\n".join(["Freq (GHz),Azimuth (deg),Port,Gain (dB),Phase (deg)", *rows[:7], *rows[8:]])


@pytest.mark.parametrize(
    "text",
    [
        csv_of("azimuth,re1,re2,re3,re4,im1,im2,im3,im4", AZIMUTHS, TABLE.real, TABLE.imag),
        csv_of("turntable,db4,db3,db2,db1,deg1,deg2,deg3,deg4", -AZIMUTHS, DECIBELS[::-1], DEGREES),
        csv_of("phi,theta,lin1,lin2,lin3,lin4,rad1,rad2,rad3,rad4", AZIMUTHS, [90] * 25, abs(TABLE), np.angle(TABLE)),
        "az,a,b,c,d\n"
        + "\n".join(
            f"{a}," + ",".join(f"{v:.6f}".replace("j", "i") for v in TABLE[:, n]) for n, a in enumerate(AZIMUTHS)
        ),
        long_table(),
    ],
    ids=["parts", "turntable", "spherical", "complex", "long"],
)
def test_measured_tables_as_text(tmp_path, text):
    assert_finds_the_source(ds.load_array(written(tmp_path, text), frequency=2.4e9))


def test_measured_tables_as_variables(tmp_path):
    np.savez(tmp_path / "a.npz", azimuth=AZIMUTHS, responses=TABLE, frequency=2.4e9)
    savemat(tmp_path / "b.mat", {"az": AZIMUTHS, "gain_db": DECIBELS.T, "phase_deg": DEGREES.T})
    with h5py.File(tmp_path / "c.mat", "w", userblock_size=512) as file:
        file["azimuth"] = AZIMUTHS[:, None]
        file["responses"] = np.rec.fromarrays([TABLE.real.T, TABLE.imag.T], names="real,imag")
    with (tmp_path / "c.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3".ljust(124) + b"\x00\x02IM")
    for name in ("a.npz", "b.mat", "c.mat"):
        assert_finds_the_source(ds.load_array(tmp_path / name))
    assert ds.load_array(tmp_path / "a.npz").carrier == 2.4e9


def touchstone(path, transmissions):
    matrices = np.full((3, len(transmissions) + 1, len(transmissions) + 1), 0.01, complex)
    matrices[1, 1:, 0] = transmissions
    network = skrf.Network(frequency=skrf.Frequency.from_f([2.3, 2.4, 2.5], unit="GHz"), s=matrices)
    path.write_text(network.write_touchstone(str(path), return_string=True, form="db"))


@pytest.mark.parametrize("ports", [5, 2])
def test_a_folder_of_touchstone_files(tmp_path, ports):
    for azimuth, column in zip(AZIMUTHS, TABLE.T, strict=True):
        if ports == 5:
            touchstone(tmp_path / f"run2_az{azimuth:g}.s5p", column)
        for m in range(4 * (ports == 2)):
            touchstone(tmp_path / f"ch{m + 1}_turntable_{-azimuth:+.1f}deg.s2p", column[m : m + 1])
    assert_finds_the_source(ds.load_array(tmp_path, frequency=2.4e9))
    for frequency, words in ((None, "2300 to 2500 MHz. Give the carrier"), (5.8e9, "covers 2300")):
        with pytest.raises(ds.InputError, match=words):
            ds.load_array(tmp_path, frequency=frequency)


def test_an_angle_in_a_files_name_may_have_a_decimal_comma(tmp_path):
    for azimuth in AZIMUTHS + 0.5:
        touchstone(tmp_path / (f"az{azimuth}".replace(".", ",") + ".s5p"), RESPOND(azimuth)[:, 0])
    assert_finds_the_source(ds.load_array(tmp_path, frequency=2.4e9))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("30deg.s3p", "", "which angle was logged"),
        ("az3.s2p", "# GHz S RI R 50\n1 2 x", "not valid Touchstone"),
        ("notes.txt", "", "Touchstone files, but has 0"),
    ],
)
def test_bad_touchstone_folders(tmp_path, name, content, words):
    written(tmp_path, content, name)
    with pytest.raises(ds.InputError, match=words):
        ds.load_array(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "1,0,0.3\n2,0.5,0\n3,1,0.2\n", "may be x, or the elements' numbers"),
        ("a.csv", "x (in),y (in)\n0,0\n0,1\n", "one unit"),
        ("a.csv", "x_mm,y_cm\n0,0\n0,1\n", "one unit"),
        ("a.csv", "x,y\n0,0\n0,abc\n0,2\n", "Line 3"),
        ("a.csv", "role,x,y\nTX1,n/a,0\nTX2,0,2\nRX1,0,0\nRX2,0,0.5\n", "'n/a' is not a real number"),
        ("a.csv", "radius,azimuth\n1,0\n1,90\n1,180\n", "Cartesian"),
        ("a.csv", csv_of("angle,re1,re2,im1,im2", AZIMUTHS, TABLE[:2].real, TABLE[:2].imag), "which angle was logged"),
        ("a.csv", csv_of("az,mag1,mag2,deg1,deg2", AZIMUTHS, DECIBELS[:2], DEGREES[:2]), "dB or linear"),
        ("a.csv", csv_of("az,a,b", AZIMUTHS, DECIBELS[:2]), "needs complex numbers"),
        ("a.json", '{"version": 3, "shape": 1}', "newer"),
        ("a.json", '{"positions": [0, 1], "units": "mm"}', "units"),
        ("a.json", '{"positions": [0, 1], "calibration": {"gains": [[1, 0]]}}', "1 channels"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.xml", "<MicArray><pos x='1' y='2'/></MicArray>", "number 1"),
        ("a.npz", "no zip", "damaged"),
        ("a.npy", "no array", "damaged"),
        ("a.mat", "no mat", "no MAT file"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_their_fault(tmp_path, name, text, words):
    with pytest.raises(ds.InputError, match=f"{name}.*{words}"):
        ds.load_array(written(tmp_path, text, name))


def test_a_files_unit_is_not_overridden_and_pickles_are_not_loaded(tmp_path):
    with pytest.raises(ds.InputError, match="in mm, not m"):
        ds.load_array(written(tmp_path, "y_mm\n0\n2\n"), unit="m")
    np.savez(tmp_path / "a.npz", positions=np.array([0, 1], object))
    with pytest.raises(ds.InputError, match="numbers only"):
        ds.load_array(tmp_path / "a.npz")


def test_damaged_patterns_never_reach_compiled_code(tmp_path):
    ds.save_array(ds.MeasuredArray(AZIMUTHS, plane_wave(line(4), AZIMUTHS)), tmp_path / "a.json")
    fields = json.loads((tmp_path / "a.json").read_text())
    fields["patterns"]["counts"][0] += 1000
    with pytest.raises(ds.InputError, match="damaged"):
        ds.load_array(written(tmp_path, json.dumps(fields), "a.json"))


_CELLS = st.sampled_from(
    ["", "0", "1", "-2.5", "30", "1e400", "1+2j", "x", "y_mm", "TX1", "rx", "az", "db", "deg", "ch"]
)
_NUMBERS = st.recursive(st.integers(-2, 3) | st.floats() | st.none(), lambda inner: st.lists(inner, max_size=3))


@given(
    st.lists(st.lists(_CELLS, min_size=1, max_size=4), max_size=8),
    st.dictionaries(st.sampled_from(["positions", "tx", "rx", "legs", "left_out", "distance", "frequency"]), _NUMBERS),
)
def test_any_text_gives_an_array_or_a_message(tmp_path, rows, fields):
    for name, text in (("a.csv", "\n".join(map(",".join, rows))), ("a.json", json.dumps(fields))):
        try:
            assert len(ds.load_array(written(tmp_path, text, name))) >= 2
        except ds.InputError as error:
            assert name in str(error)


def test_sweep_tables(tmp_path):
    for name in ("a b.npy", "c.npy", "d.npy"):
        (tmp_path / name).touch()
    sweep = read_sweep(written(tmp_path, "Angle;Elevation;File\n-10,5;2;a b.npy\n20;3;c.npy\n"))
    assert sweep.files == [tmp_path / "a b.npy", tmp_path / "c.npy"]
    assert (sweep.angles.tolist(), sweep.elevations.tolist()) == ([-10.5, 20], [2, 3])
    for text, words in (
        ("c.npy,0\ngone.npy,5\n", "Line 2 names .*gone.npy"),
        ("file,angle\na b.npy,n/a\nc.npy,0\nd.npy,5\n", "a b.npy has no angle|Line 2"),
        ("a b.npy,-0.524\nc.npy,0\nd.npy,0.524\n", "look like radians"),
        ("c.npy,0,1\nd.npy,5,2\n", "not clear which columns"),
    ):
        with pytest.raises(ds.InputError, match=words):
            read_sweep(written(tmp_path, text))
