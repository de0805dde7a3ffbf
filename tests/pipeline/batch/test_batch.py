import errno
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from batch_scenes import contents, line_response, read_rows, save_frames, strongest

import doa_sbl as ds
from doa_sbl.files.batch import folder, record
from doa_sbl.files.batch.folder import claim
from doa_sbl.files.batch.parts import PartStore
from doa_sbl.pipeline import bearing_history
from doa_sbl.pipeline.batch import task

SWEEP = np.linspace(-50, 50, 100)


@pytest.fixture(autouse=True)
def small_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(task, "_FAST_FRAMES", 16)
    monkeypatch.setattr(task, "_SLOW_FRAMES", 16)


@pytest.fixture
def no_figure(monkeypatch):
    """Drawing takes far longer than these runs do."""
    monkeypatch.setattr(bearing_history.BearingHistory, "save", lambda self, path: None)


def run(captures="in", out="out", **options):
    return ds.batch(captures, out, **{"array": "ula:8"} | options)


def captures_of(report):
    return [one.capture for one in report.inputs]


def test_a_split_file_gives_the_rows_of_estimate_many_on_any_number_of_workers():
    save_frames("in/a.npy", SWEEP)
    report = run(workers=1)
    run(out="other", workers=3)
    assert contents(Path("out")) == contents(Path("other"))
    rows, expected = read_rows(report.results), ds.Estimator(ds.ula(8)).estimate_many(np.load("in/a.npy"))
    assert [int(row["frame"]) for row in rows] == expected.frame.tolist()
    assert [float(row["azimuth_deg"]) for row in rows] == pytest.approx(expected.azimuth, abs=1e-6)
    assert [float(row["azimuth_deg"]) for row in strongest(rows)] == pytest.approx(SWEEP, abs=0.5)
    assert report.ok
    assert Path("out/bearings.png").read_bytes().startswith(b"\x89PNG")
    assert ds.load_settings("out/settings.json") == ds.Settings(array="ula:8")


def test_a_filtered_capture_is_the_same_split_as_whole(no_figure, monkeypatch):
    noise = np.random.default_rng(0).normal(size=(8, 40_000, 2)).view(complex)[..., 0]
    np.save("sdr.npy", noise + line_response(8, 20)[:, None] * np.exp(2j * np.pi * 0.1 * np.arange(40_000)))
    options = {"sample_rate": 1e6, "channel_offset": 1e5, "channel_bandwidth": 5e4, "snapshots": 32}
    split = read_rows(run("sdr.npy", workers=2, **options).results)
    assert len(list(Path("out/.parts").iterdir())) > 2
    monkeypatch.setattr(task, "_FAST_FRAMES", 10**6)
    whole = read_rows(run("sdr.npy", "whole", **options).results)
    assert [float(row["azimuth_deg"]) for row in split] == pytest.approx(
        [float(row["azimuth_deg"]) for row in whole], abs=1e-3
    )


def test_files_folders_and_patterns_come_in_order_and_once(no_figure):
    for name in ["z.npy", "in/run10.npy", "in/run2.npy", "in/deep/a.npy", "in/.hidden/b.npy", "p[1].npy", "q1.npy"]:
        save_frames(name, [10, 20])
    Path("in/notes.docx").write_text("x")
    report = run(["z.npy", "in", "p[1].npy", "q*.npy", "./in/run2.npy"])
    expected = ["z.npy", "in/deep/a.npy", "in/run2.npy", "in/run10.npy", "p[1].npy", "q1.npy"]
    assert captures_of(report) == list(dict.fromkeys(row["capture"] for row in read_rows(report.results))) == expected
    assert report.skipped == ["in/notes.docx"]


def test_notes_and_logs_in_a_folder_are_skipped_but_bad_text_captures_fail(no_figure):
    save_frames("in/a.npy", [10, 20])
    Path("in/notes.txt").write_text("Moved the horn to 20 degrees.\n")
    Path("in/log.csv").write_text("time,temperature\n1,20.5\n2,20.7\n")
    shutil.copy(run("in/a.npy", "first").results, "in/rows.csv")
    report = run()
    assert report.ok
    assert sorted(report.skipped) == ["in/log.csv", "in/notes.txt", "in/rows.csv"]
    assert [row["status"] for row in read_rows(Path("out/inputs.csv"))] == ["done", "skipped", "skipped"]
    assert not run(["in/a.npy", "in/log.csv"]).ok  # it was asked for by name

    np.savetxt("in/too-few.tsv", line_response(5, 10))
    np.savetxt("in/good.csv", line_response(8, 10))
    Path("in/cut.csv").write_text("")
    assert [one.capture for one in run().inputs if one.cause] == ["in/cut.csv", "in/log.csv", "in/too-few.tsv"]


def test_a_mistyped_or_absent_input_costs_no_results(no_figure):
    save_frames("in/a.npy", [10, 20])
    save_frames("b.npy", [10])
    names = ["in/a.npy", "b.npy"]
    rows = run(names).results.read_bytes()
    with pytest.raises(ds.InputError, match="no typo"):
        run("typo")
    assert Path("out/results.csv").read_bytes() == rows
    Path("in").rename("unmounted")
    assert not run(names).ok
    Path("unmounted").rename("in")
    assert run(names).resumed_frames == 3


def test_the_rows_of_a_capture_that_was_deleted_are_kept(no_figure):
    for name in ("in/a.npy", "in/b.npy"):
        save_frames(name, [10, 20])
    run()
    run("in/b.npy")  # a.npy is still there, so its rows can be had again
    rows = run().results.read_bytes()
    Path("in/a.npy").unlink()
    for _ in range(2):
        assert {row["capture"] for row in read_rows(run().results)} == {"in/b.npy"}
    assert {path.name: path.read_bytes() for path in Path("out").glob("*old*")} == {"results.old1.csv": rows}


def test_results_that_a_spreadsheet_holds_are_kept_beside(no_figure, held):
    save_frames("in/a.npy", [10, 20])
    held(run().results)
    save_frames("in/b.npy", [30])
    with pytest.raises(OSError, match=r"results\.new1\.csv"):
        run()
    assert len(strongest(read_rows(Path("out/results.new1.csv")))) == 3


def test_a_radars_logs_are_not_read_as_samples(no_figure):
    from doa_sbl.sources.radar import simulate_capture

    Path("in").mkdir()
    settings = simulate_capture("in/adc.bin", ds.Settings(), 10, 0, 4, 1, 30, seed=0)
    Path("in/adc_LogFile.csv").write_text("packet,received\n" * 100_000)
    report = ds.batch("in", "out", settings)
    assert (captures_of(report), report.skipped) == (["in/adc.bin"], ["in/adc_LogFile.csv"])


@pytest.mark.parametrize("out", ["in", "in/out"])
@pytest.mark.parametrize("captures", ["in", "in/**/*"])
def test_side_files_are_not_inputs(no_figure, out, captures):
    from doa_sbl.files.captures import save_capture

    save_frames("in/a.npy", [10, 20])
    array = ds.ula(8, 0.15, unit="m", frequency=1e9)
    save_capture("in/b.sigmf-meta", np.load("in/a.npy"), array, 1e6)
    np.savetxt("in/array.csv", np.arange(8) / 2, header="y", comments="")
    for _ in range(2):
        report = run(captures, out, array="in/array.csv", spectra=True)
        assert captures_of(report) == ["in/a.npy", "in/b.sigmf-meta"]
        assert report.ok
    data = Path("in/b.sigmf-data")
    data.write_bytes(data.read_bytes())
    assert run(captures, out, array="in/array.csv", spectra=True).resumed_frames == 2  # those of a.npy alone


def test_bad_files_and_frames_are_recorded_and_the_rest_go_on(no_figure):
    data = np.load(save_frames("in/a.npy", SWEEP))
    data[3, 3], data[70, 0] = np.nan, np.inf
    np.save("in/a.npy", data)
    Path("in/b.npy").write_bytes(Path("in/a.npy").read_bytes()[:60])
    save_frames("in/c.npy", [5, 6])
    report = run(["in", "absent.npy", "none*.npy"])
    inputs = read_rows(Path("out/inputs.csv"))
    assert [row["status"] for row in inputs] == ["partial", "failed", "done", "failed", "failed"]
    assert [bool(row["cause"]) for row in inputs] == [True, True, False, True, True]
    assert (inputs[0]["frames"], inputs[0]["failed"]) == ("100", "2")
    assert os.getcwd() not in Path("out/inputs.csv").read_text()  # noqa: PTH109
    failures = read_rows(Path("out/failed-frames.csv"))
    assert [(row["frame"], "NaN" in row["cause"]) for row in failures] == [("3", True), ("70", True)]
    assert len(strongest(read_rows(report.results))) == 100
    assert not report.ok


def test_a_refused_frame_does_not_take_its_block_with_it():
    from doa_sbl.model.frames import Block
    from doa_sbl.pipeline.isolate import process_around_faults

    a = line_response(4, 30)
    covariances = np.array([np.outer(a, a.conj()) + 0.01 * np.eye(4)] * 5)
    covariances[3] *= -1
    block = Block(covariances, ds.ula(4), first=10, kind="covariance", n_snapshots=50)
    pieces = list(process_around_faults(block, ds.Settings()))
    assert np.concatenate([piece.columns["frame"] for piece in pieces]).tolist() == [10, 11, 12, 14]
    assert [frame for piece in pieces for frame in piece.failed] == [13]
    with pytest.raises(ds.InputError, match="at most"):
        list(process_around_faults(block.part(0, 2), ds.Settings(n_sources=40)))


def test_new_and_changed_inputs_are_picked_up(no_figure):
    save_frames("in/a.npy", SWEEP)
    changed = save_frames(Path("in/c.npy"), [10, 10])
    run()
    before = changed.stat()
    save_frames(changed, [-20, -20])
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))  # as `cp -p` leaves it
    save_frames("in/b.npy", [30, 30])
    assert run().resumed_frames == 100
    run(out="fresh")
    assert contents(Path("out")) == contents(Path("fresh"))


def test_a_full_disk_and_damaged_parts_resume_to_the_same_bytes(no_figure, monkeypatch):
    save_frames("in/a.npy", SWEEP)
    run(out="calm")
    save, room = PartStore.save, iter(range(5))

    def save_while_there_is_room(self, key, part):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(self, key, part)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*resume"):
        patch.setattr(PartStore, "save", save_while_there_is_room)
        run(workers=1)
    assert not Path("out/results.csv").exists()
    _, cut, flipped, *_ = sorted(Path("out/.parts").iterdir())
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes(flipped.read_bytes().replace(b"a.npy", b"x.npy", 1))
    Path("out/.results.csv.0badf00d.partial").write_text("left by a killed run")
    assert 0 < run().resumed_frames <= 3 * 16
    assert contents(Path("out")) == contents(Path("calm"))


def test_other_settings_or_another_array_file_are_refused(no_figure):
    save_frames("in/a.npy", [10, 20])
    np.savetxt("array.csv", np.arange(8) / 2, header="y", comments="")
    run(array="array.csv")
    before = contents(Path("out"))
    assert (
        json.loads(before["doa-sbl-batch.json"])["sha256"]["array"]
        == hashlib.sha256(Path("array.csv").read_bytes()).hexdigest()
    )
    with pytest.raises(ds.InputError, match=r"false_alarm was 0\.01 and is now 0\.1"):
        run(array="array.csv", false_alarm=0.1)
    Path("array.csv").rename("moved.csv")
    np.savetxt("array.csv", np.arange(8) / 3, header="y", comments="")
    with pytest.raises(ds.InputError, match="content of the array file"):
        run(array="array.csv")
    assert contents(Path("out")) == before
    assert run(array=Path("moved.csv")).resumed_frames == 2
    with pytest.raises(ds.InputError, match="changed during the run"):
        run(out="other", array="moved.csv", progress=lambda _: Path("moved.csv").write_text("y\n0\n1\n"))


def test_a_first_try_that_gave_nothing_does_not_bind_the_folder(no_figure):
    save_frames("in/a.npy", [10, 20])
    assert "--array" in run(array=None).inputs[0].cause
    with pytest.raises(ds.InputError, match="neither a layout nor a file"):
        run(array="ulla:8")
    assert run().ok
    shutil.rmtree("out/.parts")
    with pytest.raises(ds.InputError, match="other settings"):
        run(false_alarm=0.1)


def test_a_folder_in_use_or_with_other_content_is_refused(no_figure):
    save_frames("in/a.npy", [10, 20])
    with claim(Path("out"), ds.Settings(array="ula:8"), False), pytest.raises(ds.InputError, match="Another run"):
        run()
    Path("in/results.csv").write_text("mine")
    with pytest.raises(ds.InputError, match="overwrite"):
        run(out="in")
    assert Path("in/results.csv").read_text() == "mine"
    Path("out/doa-sbl-batch.json").write_text('{"format": "doa-sbl batch", "version": 99}')
    with pytest.raises(ds.InputError, match="another version"):
        run()


@pytest.mark.parametrize("cause", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def test_a_mount_without_locks_takes_one_run_at_a_time_and_survives_a_kill(no_figure, monkeypatch, cause):
    lockless = f"import fcntl\ndef flock(*_): raise OSError({cause}, 'no locks')\n"
    exec(lockless, names := {})
    monkeypatch.setattr("fcntl.flock", names["flock"])
    monkeypatch.setattr(folder, "_MARKER_SECONDS", 0.3)
    save_frames("in/a.npy", [10, 20])
    with claim(Path("out"), ds.Settings(array="ula:8"), False), pytest.raises(ds.InputError, match="Another run"):
        run()
    killed = "fcntl.flock = flock\nimport os, pathlib, doa_sbl as ds\nfrom doa_sbl.files.batch.folder import claim\n"
    killed += "with claim(pathlib.Path('out'), ds.Settings(array='ula:8'), False): os._exit(0)"
    subprocess.run([sys.executable, "-c", lockless + killed], check=True)
    assert Path("out/.running").exists()
    assert run().ok


@pytest.mark.parametrize("change", ["number", "code"])
def test_a_folder_never_mixes_two_versions_and_loses_neither(no_figure, monkeypatch, change):
    save_frames("in/a.npy", SWEEP)
    run(spectra=True)
    before, version = contents(Path("out")), record.program()["doa-sbl"]
    if change == "number":
        monkeypatch.setattr("importlib.metadata.version", lambda _: "99.0")
    else:
        monkeypatch.setattr(record, "_CODE", "edited")
    save_frames("in/b.npy", [10, 20])
    rename = Path.rename
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # in the middle of the move
        patch.setattr(Path, "rename", lambda old, new: interrupt() if old.name == ".parts" else rename(old, new))
        run(spectra=True)
    assert run(spectra=True).resumed_frames == 0
    assert contents(Path(f"out/results-of-{version}")) | {".lock": b""} == before
    assert run(["in", "out"], spectra=True).resumed_frames == 102


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"captures": "zmq://127.0.0.1:1"}, "stream"),
        ({"captures": []}, "No captures"),
        ({"workers": 0}, "workers"),
        ({"arary": "ula:8"}, "no setting"),
        ({"array": ds.ula(8)}, "by name"),
        ({"out": "in/a.npy"}, "writable folder"),
    ],
)
def test_bad_usage_names_its_remedy(options, message):
    save_frames("in/a.npy", [10, 20])
    with pytest.raises(ds.InputError, match=message):
        run(**options)


def test_spectra_peak_at_the_sources(no_figure):
    data = np.load(save_frames("in/a.npy", SWEEP))
    data[:17] = np.nan  # a whole part, and one frame of the next
    np.save("in/a.npy", data)
    report = run(spectra=True)
    run(out="other", spectra=True, workers=1)
    assert contents(Path("out")) == contents(Path("other"))
    with np.load(Path("out") / report.inputs[0].spectra) as saved:
        assert np.isnan(saved["spectrum"][:17]).all()
        assert saved["grid"][saved["spectrum"][17:].argmax(axis=1), 0] == pytest.approx(SWEEP[17:], abs=1.5)


def test_the_figure_keeps_a_bounded_sample_of_a_pulsed_source(monkeypatch):
    drawn = []
    monkeypatch.setattr("doa_sbl.plots.bearings.bearing_figure", lambda *arguments, **options: drawn.append(arguments))
    monkeypatch.setattr(bearing_history, "save_figure", lambda *_: None)
    bearings, frames = bearing_history.BearingHistory(), np.arange(1, 200_000, 2.0)
    for azimuth in (10, 20):
        bearings.add(np.stack([frames, frames / 1000, 0 * frames + azimuth, 0 * frames], axis=1))
        bearings.end_capture(200_000, 1e-3)
    bearings.save("x.png")
    ((when, azimuth, _, label),) = drawn
    assert 5000 < len(when) <= 20_000
    assert np.array_equal(azimuth == 20, when > 200)
    assert np.diff(np.r_[0, np.sort(when), 400]).max() < 1
    assert label.startswith("time (s)")
