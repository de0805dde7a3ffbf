"""Live sources against senders on loopback that build their messages from the protocols' tables."""

import contextlib
import socket
import struct
import threading
import time

import numpy as np
import pytest
import zmq
from batch_scenes import wait_until
from hypothesis import given
from hypothesis import strategies as st

from doa_sbl.files.captures.contents import clipping_note
from doa_sbl.files.zmq_header import read_header
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.live import heimdall, open_stream, source
from doa_sbl.sources.live.backlog import Backlog
from doa_sbl.sources.live.link import Link, Piece
from doa_sbl.sources.live.snapshots import Snapshots

M = 5


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(source, "RETRY_SECONDS", 0.02)
    monkeypatch.setattr(heimdall, "PARTING_SECONDS", 0.2)  # these servers leave the last request unanswered


def counting(first, count):
    """(M, count) samples that spell out their own snapshot and channel."""
    return (np.arange(first, first + count) + 1j * np.arange(M)[:, None]).astype("<c8")


@contextlib.contextmanager
def stream(url, **options):
    """The source, which closes itself if a test would otherwise hang."""
    with open_stream(url, Settings(**{"array": "ula:5", "snapshots": 8, "dc": "keep"} | options)) as live:
        watchdog = threading.Timer(60, live.close)
        watchdog.start()
        try:
            yield live
        finally:
            watchdog.cancel()


def frame_starts(blocks):
    """The first snapshot of each frame, having checked that the frame is whole and its channels in order."""
    frames = [frame for block in blocks for frame in block.data]
    for frame in frames:
        assert np.array_equal(frame, counting(int(frame[0, 0].real), frame.shape[1]))
    return [int(frame[0, 0].real) for frame in frames]


def kraken_frame(index, count=16, kind=0, synced=(1, 1), carrier=433_000_000, clipped=0):
    sizes = (M, 0, carrier, 2_400_000, 1000, count, 5000 + 16 * index, index, index, 0, 3, 32, clipped)
    fields = (0x2BF7B95A, kind, b"kraken5", 0, *sizes, *[0] * 32, *synced, 6, 0, 7)
    return struct.pack("<II16sIII4xQQQI4xQIIQIII32IIIII768xI", *fields) + counting(16 * index, count).tobytes()


STALE = [kraken_frame(index, carrier=100_000_000, clipped=1) for index in (1000, 1001)]


@contextlib.contextmanager
def heimdall_server(*sessions, split=10**6, hangs_up=True, stale=STALE):
    """Answers each request with the next frame of a session, after two old ones. Yields the URL and the requests."""
    requests, done = [], threading.Event()

    def serve():
        with contextlib.suppress(OSError), contextlib.ExitStack() as clients:
            for frames in sessions:
                client = clients.enter_context(listener.accept()[0])
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for frame in [*stale, *frames]:
                    requests.append(client.recv(1024))
                    for start in range(0, len(frame), split):
                        time.sleep(0.15 if start == 3 * split else 0.001)  # longer than one wait of the client
                        client.sendall(frame[start : start + split])
                if hangs_up and frames is not sessions[-1]:
                    client.close()
            done.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"kraken://127.0.0.1:{listener.getsockname()[1]}", requests
        finally:
            done.set()


def test_kraken_frames_arrive_whole_from_split_and_late_messages():
    with heimdall_server([kraken_frame(i) for i in range(3)], split=333) as (url, requests):
        with stream(url, snapshots=12) as live:
            blocks = [*live.blocks(0, 1), *live.blocks(1, 4)]
        assert requests == [b"streaming", *[b"IQDownload"] * 4]
    assert frame_starts(blocks) == [0, 12, 24, 36]
    assert np.concatenate([block.time_s for block in blocks]) == pytest.approx([0, 0.012, 0.024, 0.036])
    assert (live.lost, live.frame_seconds) == (0, 0.012)


def test_a_streams_channels_are_picked():
    frames = [kraken_frame(index) for index in range(4)]
    with heimdall_server(frames) as (url, _), stream(url, array="ula:3", channels=(4, 0, 2)) as live:
        assert next(live.blocks()).data[0, :, 0].imag.tolist() == [4, 0, 2]


def test_kraken_frames_that_are_unusable_are_skipped_and_missing_ones_counted():
    frames = [kraken_frame(0), kraken_frame(1, 0, kind=1), kraken_frame(2, 40, kind=3), kraken_frame(3, synced=(1, 0))]
    frames += [kraken_frame(4, synced=(0, 1)), kraken_frame(5, clipped=4), kraken_frame(9)]
    with heimdall_server(frames) as (url, _), stream(url) as live:
        blocks = list(live.blocks(0, 6))
    assert frame_starts(blocks) == [0, 8, 80, 88, 144, 152]
    assert [block.time_s[0] for block in blocks] == pytest.approx([0, 0.080, 0.144])
    assert (live.skipped, live.lost) == (4, 6)
    assert [block.notes for block in blocks] == [(), (clipping_note(2),), ()]


@pytest.mark.parametrize("fault", ["cut in the header", "cut in the payload", "damaged", "silent"])
def test_kraken_reconnects_and_no_frame_spans_the_drop(fault, monkeypatch):
    monkeypatch.setattr(heimdall, "SILENCE_SECONDS", 1.0)
    second = {"cut in the header": kraken_frame(1)[:500], "damaged": bytes(1024)}.get(fault, kraken_frame(1)[:-9])
    sessions = [kraken_frame(0), second], [kraken_frame(2)]
    with heimdall_server(*sessions, hangs_up=fault != "silent") as (url, _), stream(url, snapshots=12) as live:
        states = []
        live.on_state = states.append
        assert frame_starts(live.blocks(0, 2)) == [0, 32]
    assert live.lost == 2
    assert states.count("Connected.") == 2


def test_a_retuned_kraken_is_steered_at_its_new_carrier():
    frames = [kraken_frame(0), kraken_frame(1, carrier=866_000_000)]
    with heimdall_server(frames) as (url, _), stream(url, array="ula:5:0.1", unit="m") as live:
        blocks = list(live.blocks(0, 4))
    assert [(block.first, block.array.frequency) for block in blocks] == [(0, 433e6), (2, 866e6)]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (bytes(1024), {}, "sync word"),
        (kraken_frame(0)[:64] + b"\xff" * 4 + kraken_frame(0)[68:], {}, "limit"),
        (kraken_frame(0), {"array": "ula:4"}, "5 channels"),
    ],
    ids=["another server", "absurd size", "wrong array"],
)
def test_a_kraken_stream_that_cannot_be_used_is_an_error(frame, options, message):
    with (
        heimdall_server([frame], stale=[frame] * 2) as (url, _),
        stream(url, **options) as live,
        pytest.raises(CaptureError, match=message),
    ):
        next(live.blocks())


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_kraken_is_left_only_after_a_whole_frame_and_with_a_goodbye(is_damaged, monkeypatch):
    monkeypatch.setattr(heimdall, "PARTING_SECONDS", 30)
    frame, heard = kraken_frame(0, 400_000), []  # more than the sockets' buffers hold

    def serve():
        with listener.accept()[0] as client:
            client.recv(64)
            live.close()
            time.sleep(0.5)
            client.sendall(bytes(1024) if is_damaged else frame[:1024])
            client.sendall(frame[1024:])
            heard.append(client.recv(64))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        with stream(f"kraken://127.0.0.1:{listener.getsockname()[1]}") as live:
            (server := threading.Thread(target=serve, daemon=True)).start()
            assert list(live.blocks()) == []
        assert not live._link.owes_goodbye
        server.join()
    assert heard == [b"q"]


@pytest.mark.parametrize("scheme", ["kraken", "zmq", "zmq+pull"])
def test_close_from_another_thread_ends_the_wait_for_a_server(scheme):
    with socket.socket() as reserved:  # bound but not listening, so it refuses
        reserved.bind(("127.0.0.1", 0))
        with stream(f"{scheme}://127.0.0.1:{reserved.getsockname()[1]}") as live:
            live.on_state = lambda state: "trying again" in state and live.close()
            assert list(live.blocks()) == []
    assert "trying again" in live.state
    wait_until(lambda: "doa-sbl stream" not in [thread.name for thread in threading.enumerate()], 10)


def symbol(text):
    return b"\x02" + struct.pack(">H", len(text)) + text.encode()


TAG_VALUES = [
    b"\x04" + struct.pack(">d", 1e9),
    b"\x0c" + struct.pack(">I", 2) + b"\x0b" + bytes(8) + b"\x05" + bytes(16),
    b"\x09\x07" + symbol("key") + b"\x03" + bytes(4) + b"\x06",
    b"\x0a" + struct.pack(">BIB", 10, 3, 1) + bytes(1 + 24),
]


def message(first, count, tags=None):
    head = b"" if tags is None else struct.pack("<HBQQ", 0x5FF0, 1, first, len(tags))
    head += b"".join(struct.pack("<Q", first) + symbol("rx_time") + value + b"\x01" for value in tags or [])
    return head + counting(first, count).T.tobytes()


@contextlib.contextmanager
def sink(kind, *sessions):
    """Sends each session's messages on a socket of its own, at one port. Yields the URL."""
    done = threading.Event()

    def bind(port):
        sender = zmq.Context().socket(kind)
        sender.rcvtimeo = sender.sndtimeo = 30_000
        sender.bind(f"tcp://127.0.0.1:{port}")
        return sender

    def send(sender):
        for messages in sessions:
            sender = sender or bind(port)
            if kind == zmq.XPUB:
                sender.recv()  # the subscription
            for one in messages:
                sender.send_multipart([b"key", one] if kind == zmq.XPUB else [one])
            if messages is sessions[-1]:
                done.wait()
            sender = sender.context.destroy(linger=0 if done.is_set() else 5000)

    first = bind("*")
    port = int(first.last_endpoint.rpartition(b":")[2])
    thread = threading.Thread(target=send, args=[first], daemon=True)
    thread.start()
    try:
        yield f"{'zmq+pull' if kind == zmq.PUSH else 'zmq'}://127.0.0.1:{port}"
    finally:
        done.set()
        thread.join()


def test_a_push_sinks_messages_may_end_within_a_snapshot():
    data = message(0, 40)
    with sink(zmq.PUSH, [data[i : i + 104] for i in range(0, len(data), 104)]) as url, stream(url) as live:
        assert frame_starts(live.blocks(0, 5)) == [0, 8, 16, 24, 32]
    assert "middle of a snapshot" in live.notes[0]


@pytest.mark.parametrize(
    ("kind", "sessions"),
    [(zmq.XPUB, [[message(0, 40)[16:]]]), (zmq.PUSH, [[message(0, 4)[:-16]], [message(100, 17)[8:-32]]])],
    ids=["late join", "drop"],
)
def test_channels_that_may_have_shifted_are_refused(kind, sessions):
    with sink(kind, *sessions) as url, stream(url) as live, pytest.raises(CaptureError, match="cannot be told apart"):
        next(live.blocks())


@pytest.mark.parametrize("kind", [zmq.XPUB, zmq.PUSH])
def test_zeromq_reconnects_and_no_frame_spans_the_drop(kind):
    with sink(kind, [message(0, 12)], [message(100, 16)]) as url, stream(url) as live:
        assert frame_starts(live.blocks(0, 3)) == [0, 100, 108]


def test_zeromq_tags_are_walked_and_show_what_was_lost():
    messages = [message(0, 8, TAG_VALUES), message(8, 8, []), message(16, 8, TAG_VALUES)[:60], message(40, 8, [])]
    with sink(zmq.PUSH, messages) as url, stream(url, zmq_tags=True, sample_rate=0.01) as live:
        blocks = list(live.blocks(0, 3))
    assert frame_starts(blocks) == [0, 8, 40]
    assert (live.lost, live.skipped, blocks[-1].time_s[-1]) == (3, 1, 4000)


@pytest.mark.parametrize(
    ("tags", "error"), [([], OpenQuestionError), ([symbol("seven..")], OpenQuestionError), (None, CaptureError)]
)
def test_the_wrong_tag_setting_is_named(tags, error):
    with (
        sink(zmq.PUSH, [message(0, 8, tags)]) as url,
        stream(url, zmq_tags=tags is None) as live,
        pytest.raises(error, match="--zmq-tags"),
    ):
        next(live.blocks())


def test_a_slow_reader_loses_old_frames_and_counts_them(monkeypatch):
    monkeypatch.setattr(Link, "backlog_bytes", 20_000)
    messages = [*(message(8 * i, 8) for i in range(200)), b"cut"]
    with sink(zmq.XPUB, messages) as url, stream(url) as live:
        starts = frame_starts(live.blocks(0, 1))
        wait_until(lambda: live.skipped, 30)
        while starts[-1] < 8 * 199:
            starts += frame_starts(live.blocks(0, len(starts) + 1))
    assert live.lost > 100
    assert len(starts) + live.lost == 200


def test_a_sender_that_can_wait_is_held_back_and_loses_nothing():
    backlog, sent = Backlog(10_000, threading.Event(), waits=True), []

    def send():
        for i in range(50):
            backlog.put(Piece(counting(100 * i, 100), 0, 0.0))
            sent.append(i)

    threading.Thread(target=send, daemon=True).start()
    taken = np.empty((M, 0))
    while taken.shape[1] < 5000:
        assert len(sent) <= taken.shape[1] // 100 + 2
        if piece := backlog.take():
            taken = np.hstack([taken, piece.samples])
    assert np.array_equal(taken, counting(0, 5000))


@given(st.booleans(), st.integers(0, 30), st.lists(st.tuples(st.integers(1, 23), st.booleans()), max_size=12))
def test_with_tags_no_late_join_or_loss_shifts_the_channels(is_vector, first, later):
    item, flat = M if is_vector else 1, counting(0, 500).T.ravel()
    snapshots, position, end = Snapshots(M), first, None
    for size, is_lost in [(10, False), (10, False), *later]:
        piece = None if is_lost else snapshots.take(flat[position * item : (position + size) * item], position)
        position += size
        if piece:
            (start,) = frame_starts([type("Block", (), {"data": [piece.samples]})])
            assert end is None or piece.missing == start - end
            end = start + piece.samples.shape[1]
    assert end is not None


@given(st.binary(max_size=60), st.integers(0, 2**64 - 1) | st.integers(0, 3))
def test_any_tags_are_walked_or_refused(body, count):
    data = struct.pack("<HBQQ", 0x5FF0, 1, 7, count) + bytes(8) + body
    with contextlib.suppress(ValueError):
        assert 19 <= read_header(data)[1] <= len(data)


@pytest.mark.parametrize(
    "url", ["tcp://127.0.0.1:1", "zmq://127.0.0.1", "zmq://*:1", "kraken://", "kraken://127.0.0.1:99999", "zmq://[:1"]
)
def test_a_bad_address_is_refused_with_the_right_forms(url):
    with pytest.raises(InputError, match="kraken://HOST:PORT"):
        open_stream(url, Settings(array="ula:5"))
