"""A five-channel 2.4 MS/s KrakenSDR stream over loopback, from the socket to CSV rows, against real time.

Run: python benchmarks/stream.py [--tiny]
The sender is a second process that answers every request at once with a frame made beforehand.
"""

import argparse
import contextlib
import multiprocessing
import os
import socket
import time
from dataclasses import replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import doa_sbl as ds
from doa_sbl.files import results_csv
from doa_sbl.files.kraken import Header

RATE = 2_400_000
SETTINGS = ds.Settings(array="uca:5:0.4")
CASES = {
    "whole band, frames of 1024": SETTINGS,
    "100 kHz channel": replace(SETTINGS, channel_offset=2e5, channel_bandwidth=1e5),
}


def send(listener, samples):
    payload = ds.simulate(ds.uca(5, 0.4), [30, 120], snr_db=10, snapshots=samples, seed=0).astype("<c8").tobytes()
    while True:
        with listener.accept()[0] as client, contextlib.suppress(ConnectionError):
            index = 0
            while client.recv(64) in (b"streaming", b"IQDownload"):
                client.sendall(Header(5, samples, 433_000_000, RATE, index=index).pack())
                client.sendall(payload)
                index += 1


def handle(url, settings, stream_seconds):
    """Seconds of stream handled in a second, and the rows a frame. What is already buffered cannot flatter it."""
    with ds.open_source(url, settings) as source:
        began, frames, rows = time.perf_counter(), 0, 0
        for block in source.blocks():
            columns = ds.process(block, settings).columns
            results_csv.rows(url, columns)
            frames, rows = frames + len(block), rows + len(columns["frame"])
            if frames * source.frame_seconds >= stream_seconds:
                break
        assert not source.lost
        return frames * source.frame_seconds / (time.perf_counter() - began), rows / frames


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    samples, stream_seconds = (1 << 16, 0.2) if parser.parse_args().tiny else (1 << 20, 20)  # Heimdall's stock frame
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"kraken://127.0.0.1:{listener.getsockname()[1]}"
        sender = multiprocessing.get_context("spawn").Process(target=send, args=(listener, samples), daemon=True)
        sender.start()
        for name, settings in CASES.items():
            handle(url, settings, 0.01)  # loads the compiled code
            speed, sources = handle(url, settings, stream_seconds)
            print(f"{name}: {speed:.1f}x real time (goal 4x); {sources:.2f} sources a frame, of 2")
        sender.terminate()


if __name__ == "__main__":
    main()
