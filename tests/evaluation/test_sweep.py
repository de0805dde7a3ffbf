import csv
import io

import numpy as np
import pytest
from click.testing import CliRunner

import doa_sbl as ds
from doa_sbl.cli.main import main

QUIET = {"workers": 1, "progress": False}
DICTIONARY = np.random.default_rng(0).normal(size=(20, 40))


@pytest.mark.parametrize(("snapshots", "snr_db"), [(1, [10, 25]), (100, [-5, 15])])
@pytest.mark.parametrize("azimuth", [[10], [-20, 15]])
def test_the_default_method_is_within_a_tenth_of_the_bound(snapshots, snr_db, azimuth):
    result = ds.evaluate(ds.ula(16), snr_db=snr_db, snapshots=snapshots, azimuth=azimuth, trials=1000, **QUIET)
    assert result["rmse_deg"] == pytest.approx(result["bound_deg"], rel=0.1)
    assert (result["detection"] > 0.97).all()
    assert (result["false_alarms"] < 0.02).all()


def test_two_angles_reach_the_bound():
    result = ds.evaluate(ds.ura(4, 4), snr_db=20, azimuth=20, elevation=50, trials=400, **QUIET)
    assert result["rmse_deg"] == pytest.approx(result["bound_deg"], rel=0.1)


def test_the_numbers_depend_on_the_seed_and_not_on_the_workers():
    def run(workers, seed):
        result = ds.evaluate(ds.ula(8), ["sbl", "music"], snr_db=[0, 10], trials=130, workers=workers, seed=seed)
        return {name: column.tobytes() for name, column in result.columns.items() if "time" not in name}

    assert run(1, 0) == run(2, 0) != run(1, 1)


def test_the_beamformer_resolves_only_beyond_its_beamwidth():
    result = ds.evaluate(ds.ula(16), ["bartlett", "music"], separation=[3, 15], snapshots=50, trials=20, **QUIET)
    assert result.swept == "separation_deg"
    assert result["resolution"].tolist() == [0, 1, 1, 1]


def test_elements_are_the_first_ones_or_a_function_s_argument():
    first, built = (ds.evaluate(array, elements=[4, 8], trials=5, **QUIET) for array in (ds.ula(16), ds.ula))
    assert first["rmse_deg"].tolist() == built["rmse_deg"].tolist()
    assert first["bound_deg"][0] / first["bound_deg"][1] == pytest.approx(np.sqrt(8 * 63 / (4 * 15)))


def test_a_method_is_left_out_where_it_cannot_serve():
    result = ds.evaluate(ds.uca(8, 0.5), ["capon", "music"], snapshots=[1, 20], trials=5, **QUIET)
    assert np.isnan(result["rmse_deg"]).tolist() == [True, False, False, False]
    assert np.isnan(result["false_alarms"]).tolist() == [True, False, True, False]
    assert "at least 8 snapshots" in result.notes[0]


def test_on_a_dictionary_the_oracle_nears_least_squares_on_the_true_support():
    options = {"noise_variance": 1.0}
    result = ds.evaluate(DICTIONARY, ["oracle-x", "sbl"], snr_db=20, sparsity=3, options=options, trials=100, **QUIET)
    assert result["bound"] == pytest.approx(0.1 / np.sqrt(20 - 3 - 1), rel=0.1)  # the mean of an inverse Wishart
    assert 0.5 * result["bound"][0] < result["rmse"][0] < 1.15 * result["bound"][0] < result["rmse"][1]
    assert result["resolution"][0] == 1 >= result["resolution"][1] > 0.9


@pytest.mark.parametrize(
    ("subject", "options", "reason"),
    [
        (ds.ula(8), {"snr_db": [0, 10], "snapshots": [1, 2]}, "Only one"),
        (ds.ula(8), {"snapshots": 1.5}, "whole numbers"),
        (ds.ula(8), {"elements": [4, 9]}, "only 8 elements"),
        (ds.ula(8), {"azimuth": 120}, "field of view"),
        (ds.ula(8), {"azimuth": [0, 20], "separation": 3}, "only one"),
        (ds.ula(8), {"sparsity": 3}, "only to a dictionary"),
        (ds.ula(8), {"methods": "oracle-x"}, "true signal"),
        (ds.ula(8), {"methods": "musik"}, "Unknown method"),
        (ds.ula(8), {"options": {"n_sources": 1}}, "no option"),
        (ds.ula(8), {"trials": 10**8}, "at most"),
        (ds.uca(8, 0.5), {"methods": "esprit"}, "uniform line"),
        ({"a": ds.ula(4), "b": ds.ula(16)}, {"distance": 2}, "^b: A source at 2"),
        ({"a": ds.ula(4), "b": DICTIONARY}, {}, "one kind"),
        ({}, {}, "at least one layout"),
        (DICTIONARY, {"coupling": 0.1}, "only to an array"),
        (DICTIONARY, {"methods": "music"}, "Estimator"),
        (DICTIONARY, {"separation": 0.5}, "whole columns"),
    ],
)
def test_bad_input(subject, options, reason):
    with pytest.raises(ds.InputError, match=reason):
        ds.evaluate(subject, **options, **QUIET)


def run(*arguments):
    return CliRunner().invoke(main, ["evaluate", "--trials", "4", "--workers", "1", *map(str, arguments)])


def test_the_command_writes_the_rows_of_the_function_and_a_figure(tmp_path):
    out, plot = tmp_path / "rows.csv", tmp_path / "rows.png"
    done = run("--array", "uca:N:0.5", "--elements", "5:9:2", "--methods", "SBL,omp", "--out", out, "--plot", plot)
    assert done.exit_code == 0, done.output
    expected = ds.evaluate(lambda n: ds.uca(n, 0.5), ["sbl", "omp"], elements=[5, 7, 9], trials=4, **QUIET)
    rows = list(csv.DictReader(io.StringIO(out.read_text())))
    assert [float(row["rmse_deg"]) for row in rows] == pytest.approx(expected["rmse_deg"], rel=1e-5)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_dictionary_gives_the_same_rows_from_any_format(tmp_path):
    np.save(tmp_path / "a.npy", DICTIONARY)
    np.savez(tmp_path / "a.npz", other=np.eye(3), A=DICTIONARY)
    np.savetxt(tmp_path / "a.csv", DICTIONARY, delimiter=";")
    errors = set()
    for name, *more in (["a.npy"], ["a.csv"], ["a.npz", "--variable", "A"]):
        done = run("--dictionary", tmp_path / name, "--snr", "10", *more)
        assert done.exit_code == 0, done.output
        errors |= {row["rmse"] for row in csv.DictReader(io.StringIO(done.stdout))}
    assert len(errors) == 1
    assert "--variable" in run("--dictionary", tmp_path / "a.npz").stderr


@pytest.mark.parametrize(
    "arguments",
    [["--snr", "0:10"], ["--snr", "0:10:0"], ["--plot", "a.txt"], ["--out", "no/such/a.csv"], ["--view-azimuth", "x"]],
)
def test_bad_usage_exits_with_2(arguments):
    assert run(*arguments).exit_code == 2


def test_each_layout_scores_as_it_does_alone():
    layouts, sweep = {"line": ds.ula(6), "ring": ds.uca(6, 0.5)}, {"snr_db": [10, 20], "trials": 5} | QUIET
    both = ds.evaluate(layouts, ["bartlett", "esprit"], **sweep)
    assert both["layout"].tolist() == ["line"] * 4 + ["ring"] * 4
    for name, array in layouts.items():
        alone, rows = ds.evaluate(array, "bartlett", **sweep), (both["layout"] == name) & (both["method"] == "bartlett")
        assert [both[key][rows].tolist() for key in ("rmse_deg", "bound_deg")] == [
            alone[key].tolist() for key in ("rmse_deg", "bound_deg")
        ]
    assert [note.split(":")[0] for note in both.notes] == ["ring"]  # which ESPRIT cannot serve
    assert str(both).split()[:2] == ["layout", "method"]


def test_a_layouts_name_stays_text(tmp_path):
    result = ds.evaluate({"=1+1": ds.ula(4), "_$\\x$": ds.ula(6)}, "bartlett", snr_db=[0, 9], trials=2, **QUIET)
    assert not any(line.startswith(b"=") for line in result.csv().splitlines())
    (legend,) = result.plot(tmp_path / "a.png").legends
    assert [text.get_text() for text in legend.get_texts()][:2] == ["=1+1, bartlett", "_$\\x$, bartlett"]


@pytest.mark.parametrize("arrays", [["--array", "ula:4", "--array", "ula:8"], ["--array", "ula:4, ula:8"]])
def test_the_command_compares_layouts(arrays):
    rows = list(csv.DictReader(io.StringIO(run(*arrays, "--snr", "20", "--methods", "bartlett").stdout)))
    assert [row["layout"] for row in rows] == ["ula:4", "ula:8"]
    assert float(rows[0]["bound_deg"]) / float(rows[1]["bound_deg"]) == pytest.approx(np.sqrt(8 * 63 / 60), rel=1e-4)


def test_gain_errors_move_a_beam_as_noise_of_their_size_does():
    result = ds.evaluate(ds.ula(8), "bartlett", snr_db=60, gain_error=0.1, trials=300, **QUIET)
    assert result["rmse_deg"] == pytest.approx(ds.cramer_rao(ds.ula(8), 10, snr_db=20).azimuth, rel=0.12)


@pytest.mark.parametrize("option", ["--coupling=0.2", "--distance=3", "--spread=3"])
def test_the_methods_are_not_told_of_an_imperfection(option):
    def error_over_bound(*more):
        done = run("--array", "ula:8", "--azimuth", "40", "--snr", "60", "--methods", "bartlett", *more)
        (row,) = csv.DictReader(io.StringIO(done.stdout))
        return float(row["rmse_deg"]) / float(row["bound_deg"])

    assert error_over_bound(option) > 10
    assert error_over_bound(*[option, "--known-distance"] * ("distance" in option)) < 3


def test_an_echo_is_scored_and_bounded_as_a_coherent_source():
    sweep = {"snr_db": 20, "snapshots": 20, "trials": 3} | QUIET
    echoed = ds.evaluate(ds.ula(8), "music", echoes=[(18, -6)], **sweep)
    coherent = ds.evaluate(ds.ula(8), "music", azimuth=[10, 18], relative_db=[0, -6], coherent=True, **sweep)
    assert (echoed["rmse_deg"], echoed["bound_deg"]) == (coherent["rmse_deg"], coherent["bound_deg"])
