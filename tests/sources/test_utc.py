"""UTC from captures and streams, in rows and through recordings."""

import json
import struct
import threading
from dataclasses import replace

import numpy as np
import pytest
import sigmf
import zmq
from batch_scenes import read_rows, save_frames
from capture_files import scene

import doa_sbl as ds
from doa_sbl.files.captures import capture_writer
from doa_sbl.files.kraken import Header
from doa_sbl.model.frames import Block

NOON = 1_800_014_400  # 2027-01-15T12:00:00Z
DATA = scene(300).astype("<c8")
ARRAY = f"ula:{len(DATA)}"


def after_noon(capture, **options):
    rows = ds.estimate_capture(capture, ARRAY, n_sources=1, dc="keep", **options)
    return pytest.approx(rows.columns["utc_s"] - NOON, abs=2e-6, nan_ok=True)


def save_sigmf(folder, *captures):
    fields = {"core:datatype": "cf32_le", "core:sample_rate": 1000, "core:num_channels": len(DATA)}
    (folder / "a.sigmf-data").write_bytes(DATA.T.tobytes())
    (path := folder / "a.sigmf-meta").write_text(json.dumps({"global": fields, "captures": captures}))
    return path


@pytest.mark.parametrize("text", ["2027-01-15T12:00:00.25Z", "2027-01-15T13:00:00.250000000+01:00"])
def test_sigmf_gives_each_capture_its_time(tmp_path, text):
    path = save_sigmf(
        tmp_path,
        {"core:sample_start": 0, "core:datetime": text},
        {"core:sample_start": 100, "core:frequency": 1e8},
        {"core:sample_start": 200, "core:datetime": "2027-01-15T12:01:00Z"},
    )
    assert after_noon(path, snapshots=50) == [0.25, 0.3, 0.35, 0.4, 60, 60.05]


@pytest.mark.parametrize("text", ["1970-01-01T00:00:07Z", "soon", None])
def test_a_clock_that_was_never_set_gives_no_time(tmp_path, text):
    assert after_noon(save_sigmf(tmp_path, {"core:datetime": text})) == [np.nan]


def test_a_krakens_stamp_is_the_end_of_its_frame(tmp_path):
    headers = [Header(len(DATA), 300, 0, 1000, time_ms=1000 * NOON + end, index=end) for end in (300, 5300)]
    (path := tmp_path / "a.iqf").write_bytes(b"".join(header.pack() + DATA.tobytes() for header in headers))
    assert after_noon(path, snapshots=150) == [0, 0.15, 5, 5.15]


def test_a_recording_keeps_the_time_also_when_the_clock_is_set(tmp_path):
    first = Block(DATA[None], ds.ula(len(DATA)), time_s=np.array([7.0]), sample_rate=1000, epoch_s=NOON)
    with capture_writer(path := tmp_path / "a.sigmf-meta") as writer:
        for time_s, epoch_s in ((7.0, NOON), (7.3, NOON), (7.6, NOON - 2.5)):
            writer.write(replace(first, time_s=np.array([time_s]), epoch_s=epoch_s))
    assert after_noon(path) == [7, 7.3, 5.1]
    (recording := sigmf.fromfile(str(path))).validate()
    assert recording.get_captures()[0]["core:datetime"] == "2027-01-15T12:00:07.000000Z"


def test_captures_with_and_without_a_clock_share_a_batch(tmp_path):
    timed = save_sigmf(tmp_path, {"core:datetime": "2027-01-15T12:00:00.000001Z"})
    bare = save_frames(tmp_path / "b.npy", [5], len(DATA))
    report = ds.batch([bare, timed], tmp_path / "run", array=ARRAY, n_sources=1, dc="keep")
    assert [row["utc_s"] for row in read_rows(report.results)] == ["", f"{NOON}.000001"]


@pytest.mark.parametrize("items_a_snapshot", [1, len(DATA)], ids=["vectors", "interleaved"])
def test_a_flowgraphs_time_tag_is_counted_on_across_a_loss(items_a_snapshot):
    def message(first, tagged=None):
        head = struct.pack("<3sQQ", b"\xf0\x5f\x01", first * items_a_snapshot, tagged is not None)
        if tagged is not None:
            time = struct.pack(">BIBQBd", 12, 2, 11, NOON, 4, 0.5)
            head += struct.pack("<Q", tagged * items_a_snapshot) + b"\x02\x00\x07rx_time" + time + b"\x01"
        return head + DATA[:, :100].T.tobytes()

    with zmq.Context() as context, context.socket(zmq.PUSH) as sink:
        sink.linger, sink.sndtimeo = 0, 60_000
        url = f"zmq+pull://127.0.0.1:{sink.bind_to_random_port('tcp://127.0.0.1')}"
        messages = [message(0), message(100, tagged=110), message(200), message(1000)]
        (sender := threading.Thread(target=lambda: list(map(sink.send, messages)))).start()
        found = after_noon(url, frames=4, snapshots=100, sample_rate=1000, zmq_tags=True)
        sender.join()
    assert found == [np.nan, 0.49, 0.59, 1.39]
