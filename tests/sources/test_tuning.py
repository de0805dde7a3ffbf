"""A KrakenSDR's frequency and gain, against the simulated server and against the protocol's bytes."""

import socket
import struct
import threading
import time

import numpy as np
import pytest
from batch_scenes import read_rows, start
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main
from doa_sbl.files.kraken import Header
from doa_sbl.model.errors import CaptureError
from doa_sbl.sources.live.address import Address
from doa_sbl.sources.live.tuning import Tuning, send_commands

ARRAY = ["--array", "kraken:5:0.2", "--unit", "m"]


@pytest.fixture(scope="module")
def receiver():
    scene = ["--frequency", "300M", "--azimuth", "120", "--snapshots", "1024", "--seed", "1"]
    with start("simulate", "kraken://127.0.0.1:0", *ARRAY, *scene) as server:
        try:
            yield server.stderr.readline().split()[1]
        finally:
            server.kill()


def test_the_receiver_is_tuned_before_the_first_row_and_stays_so(receiver):
    def run(*options):
        result = CliRunner().invoke(main, ["estimate", receiver, *ARRAY, "--sources", "1", "--frames", "3", *options])
        assert "lost on the way 0" in result.stderr
        rows = read_rows(result.stdout)
        return {name: np.array([float(row[name]) for row in rows]) for name in ("azimuth_deg", "power_db", "utc_s")}

    began = time.time()
    before, after = run(), run("--tune", "600M", "--gain", "20")
    assert after["azimuth_deg"] == pytest.approx([120] * 3, abs=0.5)
    assert after["power_db"] - before["power_db"].mean() == pytest.approx([19.7] * 3, abs=0.6)
    assert began - 0.1 < before["utc_s"][0] < after["utc_s"][0] < time.time()
    with ds.open_source(receiver, ds.Settings(array="kraken:5:0.2", unit="m")) as source:
        assert next(source.blocks()).array.carrier == 600e6


def test_a_command_that_does_not_show_in_the_frames_is_an_error(receiver, monkeypatch):
    monkeypatch.setattr("doa_sbl.sources.live.tuning.GAINS", (100,))  # which the receiver ignores
    monkeypatch.setattr("doa_sbl.sources.live.heimdall.TUNING_FRAMES", 8)
    with pytest.raises(CaptureError, match="told a gain of 10 dB, but keeps"):
        ds.estimate_capture(receiver, "kraken:5:0.4", frames=1, gain=10)


def test_the_commands_have_heimdalls_bytes():
    header = bytearray(Header(2, 8, 100_000_000, 1000).pack())
    struct.pack_into("<2I", header, 108, 297, 297)
    assert Tuning(100_000_000, 297).commands(Header.parse(header)) == []
    commands, got = Tuning.of(ds.Settings(tune=433.92e6, gain=49)).commands(Header.parse(header)), []
    with socket.create_server(("127.0.0.1", 0)) as control:
        data = Address("kraken", "127.0.0.1", control.getsockname()[1] - 1)  # only the port after it is used
        (client := threading.Thread(target=send_commands, args=(data, commands, threading.Event()))).start()
        with control.accept()[0] as connection:
            while not (got.append(connection.recv(1024)) or got[-1][:4] in (b"EXIT", b"")):
                connection.sendall(b"FNSD" + bytes(124))
        client.join()
    expected = [b"INIT", b"FREQ\x00\x18\xdd\x19", b"GAIN\xf0\x01\x00\x00\xf0\x01", b"EXIT"]
    assert got == [one.ljust(128, b"\0") for one in expected]


def test_a_closed_control_port_is_named():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        with pytest.raises(CaptureError, match=f"127.0.0.1:{port}.*maker's app"):
            send_commands(Address("kraken", "127.0.0.1", port - 1), [], threading.Event())


@pytest.mark.parametrize(
    ("scheme", "options", "cause"),
    [
        ("kraken", {"tune": 433.92}, "24 to 1766 MHz"),
        ("kraken", {"gain": 297}, "in dB"),
        ("kraken", {"tune": 4e8, "frequency": 3e8}, "contradicts"),
        ("zmq", {"gain": 0}, "Only a KrakenSDR"),
    ],
)
def test_bad_tunings_are_refused_before_connecting(receiver, scheme, options, cause):
    with pytest.raises(ds.InputError, match=cause):
        ds.open_source(receiver.replace("kraken", scheme), ds.Settings(array="kraken:5:0.2", unit="m", **options))


def test_a_calibration_that_cannot_follow_is_refused_before_tuning(receiver):
    array = ds.kraken(5, 0.2, unit="m", frequency=300e6)
    array = ds.calibrate(ds.simulate(array, azimuth=0, snapshots=200, seed=0), array)
    with pytest.raises(ds.InputError, match="calibration was made"):
        ds.open_source(receiver, ds.Settings(array=array, tune=900e6))
