"""GNU Radio's own ZeroMQ sinks on loopback. They run where the system's Python has it: apt install gnuradio."""

import contextlib
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import doa_sbl as ds
from doa_sbl.model.errors import CaptureError

PYTHON, CHANNELS, PERIOD = "/usr/bin/python3", 5, 4096
# Each sample spells out its snapshot and its channel. The source sends a tag with each round.
FLOWGRAPH = f"""
import sys
import pmt
from gnuradio import blocks, gr, zeromq
kind, layout, tags, key = sys.argv[1:]
tag = gr.tag_utils.python_to_tag((0, pmt.intern("rx_time"), pmt.to_pmt((7, 0.5)), pmt.intern("radio")))
graph, width = gr.top_block(), {CHANNELS} if layout == "vectors" else 1
join = blocks.streams_to_vector(8, {CHANNELS}) if layout == "vectors" else blocks.interleave(8)
for channel in range({CHANNELS}):
    source = blocks.vector_source_c([complex(n, channel) for n in range({PERIOD})], True, 1, [tag])
    graph.connect(source, blocks.throttle(8, 50_000), (join, channel))
options = (8, width, "tcp://127.0.0.1:*", 100, tags == "True", -1)
sink = zeromq.pub_sink(*options, key) if kind == "zmq" else zeromq.push_sink(*options)
if layout == "cut anywhere":
    sink.set_max_noutput_items(1021)
graph.connect(join, sink)
graph.start()
print(sink.last_endpoint().rpartition(":")[2].strip(chr(0)), flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module", autouse=True)
def gnuradio():
    if not Path(PYTHON).exists() or subprocess.run([PYTHON, "-Ic", "import gnuradio"], capture_output=True).returncode:
        pytest.skip("GNU Radio is not installed")


@contextlib.contextmanager
def stream(kind, layout, tags, key=""):
    command = [PYTHON, "-Ic", FLOWGRAPH, kind, layout, str(tags), key]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as flowgraph:
        try:
            url = f"{kind}://127.0.0.1:{int(flowgraph.stdout.readline())}"
            settings = ds.Settings(array=f"ula:{CHANNELS}", snapshots=500, dc="keep", zmq_tags=tags)
            with ds.open_source(url, settings) as source:
                (watchdog := threading.Timer(60, source.close)).start()
                try:
                    yield source
                finally:
                    watchdog.cancel()
        finally:
            flowgraph.kill()


@pytest.mark.parametrize(
    "sink",
    [
        *((kind, "vectors", tags) for kind in ("zmq", "zmq+pull") for tags in (False, True)),
        ("zmq", "vectors", True, "key"),
        ("zmq", "interleaved", False),
        ("zmq", "cut anywhere", True),
        ("zmq+pull", "cut anywhere", False),
    ],
    ids=str,
)
def test_every_frame_is_whole_and_its_channels_in_order(sink):
    with stream(*sink) as source:
        frames = np.concatenate([block.data for block in source.blocks(0, 20)])
    assert len(frames) == 20
    snapshots = (frames[:, :1, :1].real + np.arange(500)) % PERIOD
    np.testing.assert_array_equal(frames, snapshots + 1j * np.arange(CHANNELS)[:, None])


def test_a_late_join_to_unmarked_samples_is_refused():
    with stream("zmq", "cut anywhere", False) as source, pytest.raises(CaptureError, match="cannot be told apart"):
        list(source.blocks(0, 100))
