"""Rows over UDP and in the KrakenSDR app's files, read as the receiving programs read them."""

import json
import socket
import time
from dataclasses import replace
from xml.dom import minidom

import numpy as np
import pytest
from batch_scenes import read_rows, save_frames
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.frames import Block

NOON = 1_800_014_400


@pytest.fixture
def listener():
    with socket.socket(type=socket.SOCK_DGRAM) as one:
        one.bind(("127.0.0.1", 0))
        one.settimeout(5)
        yield one


def heard_from(*bearings, heading=100.0, epoch_s=NOON):
    """One frame from these compass bearings, each weaker than the last, on antennas numbered clockwise."""
    rng, antennas = np.random.default_rng(0), heading + 72 * np.arange(5)
    steering = np.exp(2j * np.pi * 0.35 * np.cos(np.radians(np.subtract.outer(antennas, bearings))))
    signals = np.exp(2j * np.pi * rng.random((len(bearings), 500))) * 0.5 ** np.arange(len(bearings))[:, None]
    data = 0.1 * steering @ signals + 1e-3 * rng.normal(size=(5, 1000)).view(complex)
    array = ds.kraken(5, 0.35).tuned(433.92e6)
    block = Block(data[None], array, time_s=np.array([2.0]), sample_rate=1000, epoch_s=epoch_s)
    return ds.process(block, ds.Settings(heading=heading, n_sources=len(bearings) or None))


def xml_fields(folder):
    elements = minidom.parse(str(folder / "doa.xml")).getElementsByTagName("*")
    return {one.tagName: one.firstChild.nodeValue for one in elements}


def test_each_row_is_a_datagram(tmp_path, listener):
    capture = str(save_frames(tmp_path / "a.npy", [10, -20]))
    options = ["--udp", "{}:{}".format(*listener.getsockname()), "--position", "33.87S, 151.21E", "--station", "Pier 2"]
    run = CliRunner().invoke(main, ["estimate", capture, "--array", "ula:8", *options])
    rows = read_rows(run.stdout)
    assert len(rows) == 2
    for row in rows:
        numbers = {name: float(text) if text else None for name, text in row.items() if name != "capture"}
        station = {"station": "Pier 2", "latitude_deg": -33.87, "longitude_deg": 151.21}
        assert json.loads(listener.recv(4096)) == {"capture": capture} | numbers | station


def test_nothing_is_sent_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "socket", pytest.fail)
    with ds.open_outputs(out=tmp_path / "a.csv") as outputs:
        outputs.add("a", heard_from(30))
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_a_mapping_program_draws_the_true_bearing(tmp_path):
    with ds.open_outputs(kraken_app=tmp_path, position=(48.137, -11.575), station="Roof") as outputs:
        outputs.add("a", heard_from(200))
        outputs.add("a", heard_from(30, 250))  # too soon after the first, so it is written at the end
        outputs.add("a", heard_from())
    xml = xml_fields(tmp_path)
    assert (float(xml["HEADING"]) + 360 - float(xml["DOA"])) % 360 == pytest.approx(30, abs=0.5)
    assert (xml["STATION_ID"], int(xml["TIME"]), float(xml["FREQUENCY"])) == ("Roof", 1000 * NOON + 2500, 433.92)
    assert [float(xml[name]) for name in ("LATITUDE", "LONGITUDE", "PWR")] == pytest.approx([48.137, -11.575, 80], 1e-3)
    (line,) = (tmp_path / "DOA_value.html").read_text().splitlines()
    cells = line.split(", ")
    assert (float(cells[1]) + float(cells[10])) % 360 == pytest.approx(30, abs=0.5)
    assert cells[4:10] == ["433920000", "UCA", "500", "Roof", "48.137", "-11.575"]
    assert (cells[0], cells[12:17], len(cells)) == (xml["TIME"], ["GPS", *"RRRR"], 377)
    spectrum = np.array(cells[17:], float)
    assert (spectrum.argmax(), 180 + spectrum[180:].argmax(), spectrum.min()) == (70, 210, 0)
    over_mean = spectrum.max() - 10 * np.log10(np.mean(10 ** (spectrum / 10)))
    assert [float(cells[2]), int(xml["CONF"]) / 100] == pytest.approx([over_mean] * 2, abs=0.02)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["DOA_value.html", "doa.xml"]


def test_without_a_clock_the_map_gets_this_machines_time(tmp_path):
    before = time.time()
    with ds.open_outputs(kraken_app=tmp_path, position="1,2") as outputs:
        outputs.add("a", heard_from(30, epoch_s=None))
    assert before - 0.001 <= int(xml_fields(tmp_path)["TIME"]) / 1000 <= time.time() + 0.001


def test_a_failing_sender_is_told_once_and_the_file_goes_on(tmp_path):
    told, folder = [], tmp_path / "map"
    with ds.open_outputs(out=tmp_path / "a.csv", kraken_app=folder, position="1,2", warn=told.append) as outputs:
        folder.rmdir()
        for bearing in (30, 40):
            outputs.add("a", heard_from(bearing))
    assert (len(told), len(read_rows(tmp_path / "a.csv"))) == (1, 2)


@pytest.mark.parametrize("text", ["-1.5,-20.25", " -1.5 -20.25", "1.5° S; 20.25° w"])
def test_a_position_as_people_type_it(text):
    assert Destinations(kraken_app="map", position=text).coordinates == (-1.5, -20.25)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--kraken-app map --heading 0", "--position"),
        ("--kraken-app map --position 1,2", "--heading"),
        ("--kraken-app map --heading 0 --position 48,1,11,5", "decimal points"),
        ("--kraken-app map --heading 0 --position 151,33", "latitude"),
        ("--kraken-app map --heading 0 --position 1,2 --station a,b", "letters"),
        ("--position 1,2", "--udp"),
        ("--udp 5005", "127.0.0.1:5005"),
    ],
)
def test_bad_destinations_are_refused_before_the_run(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    run = CliRunner().invoke(main, ["estimate", "a.npy", "--array", "ula:8", *options.split()])
    assert (run.exit_code, cause in run.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_held_track_has_its_frames_time_and_is_not_put_on_the_map(tmp_path):
    settings = ds.Settings(heading=100, tracks=True)
    tracker, heard, silent = ds.Tracker(settings), heard_from(30).block, heard_from().block
    with ds.open_outputs(out=tmp_path / "a.jsonl", kraken_app=tmp_path, position="1,2") as outputs:
        for frame, block in enumerate([heard] * 8 + [silent] * 2):
            block = replace(block, first=frame, time_s=np.array([frame / 2]))
            outputs.add("a", tracker.follow(ds.process(block, settings)))
    last = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[-1])
    assert (last["measured"], last["utc_s"]) == (0, NOON + 4.5)
    assert int(xml_fields(tmp_path)["TIME"]) == 1000 * NOON + 4000


def test_each_frequency_of_a_scan_has_a_line_for_the_map(tmp_path):
    results = heard_from(30, 250)
    with ds.open_outputs(kraken_app=tmp_path, position="1,2") as outputs:
        outputs.add("a", replace(results, columns=results.columns | {"frequency_hz": np.array([434e6, 433e6])}))
    lines = [line.split(", ") for line in (tmp_path / "DOA_value.html").read_text().splitlines()]
    assert [(round(float(cells[1])), cells[4]) for cells in lines] == [(290, "434000000"), (150, "433000000")]
