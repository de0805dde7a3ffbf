"""Monte-Carlo comparison of methods with each other and with the bound."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console
from rich.progress import track

from arrays.sensor_array import SensorArray
from doa_sbl.estimation.dictionary_inputs import as_dictionary
from doa_sbl.estimation.methods import look_up
from doa_sbl.estimation.threads import count_cores
from doa_sbl.evaluation.evaluation import Evaluation
from doa_sbl.evaluation.experiment import Experiment, Point, Scores
from doa_sbl.evaluation.on_array import ArrayExperiment
from doa_sbl.evaluation.on_dictionary import DictionaryExperiment
from doa_sbl.model.errors import InputError
from doa_sbl.sources.scene import Each, Echo

MAX_TRIALS = 10_000_000  # over all points and methods
MAX_POINTS = 1000

_DEFAULT_SNRS = tuple(range(-10, 31, 5))
_JOB_TRIALS, _JOB_VALUES = 100, 1 << 22
_ARRAY_SCENE = {"azimuth": 10.0, "elevation": 0.0, "relative_db": 0.0, "jitter": 0.5}
_IMPERFECTIONS = {"gain_error": 0.0, "coupling": 0.0, "distance": None, "spread": 0.0, "echoes": ()}

Subject = SensorArray | ArrayLike | Callable[[int], Any]


def evaluate(
    array: Subject | Mapping[str, Subject] | Sequence[SensorArray],
    methods: str | Sequence[str] = "sbl",
    *,
    snr_db: ArrayLike | None = None,
    separation: ArrayLike | None = None,
    snapshots: ArrayLike = 1,
    elements: ArrayLike | None = None,
    azimuth: ArrayLike | None = None,
    elevation: ArrayLike | None = None,
    relative_db: ArrayLike | None = None,
    jitter: float | None = None,
    sparsity: int | None = None,
    positive: bool | None = None,
    coherent: bool = False,
    gain_error: float | None = None,
    coupling: float | None = None,
    distance: Each | None = None,
    spread: Each | None = None,
    echoes: Sequence[Echo | tuple[float, ...]] | None = None,
    options: dict[str, Any] | None = None,
    trials: int = 200,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Evaluation:
    """Run methods on the same simulated frames, over whichever of the first four keywords is given as a list.

    Args:
        array: a `SensorArray`, a dictionary (M, N), or a function from the element count to either, such as `ula`.
            To compare layouts, give several by name, as `{"line": ula(8), "ring": uca(8, 0.6)}`, or a list of arrays.
        snr_db: per element and snapshot; the noise variance is 1. By default 20, or -10 to 30 if nothing is swept.
        separation: adds a second source this many degrees from the first; in a dictionary, this many columns.
        elements: keeps the first so many elements or rows, or is passed to `array` if that is a function.
        azimuth, elevation: of the sources in degrees; one at azimuth 10 by default. Arrays only, as the next two.
        relative_db: each source's level over `snr_db`.
        jitter: each trial shifts the scene by up to this many degrees, 0.5 by default, so that no grid is favoured.
        sparsity: active atoms in a dictionary, drawn anew in each trial; 2 by default.
        positive: whether their amplitudes are real and positive, as sbl-nonneg assumes.
        coherent: whether the sources share one waveform.
        gain_error, coupling, distance, spread, echoes: as for `simulate`; the methods are not told of them. Each trial
            has new gain errors, and an echo is a path to be found as the sources are. Arrays only.
        options: for `Estimator`, or with a dictionary for `solve`.
        seed: fixes every figure but the times, for any number of `workers`: processes, by default one a core.
        progress: show a bar on a terminal.
    """
    names = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    for name in names or [""]:
        look_up(name)
    workers = count_cores() if workers is None else workers
    for label, value, least in (("trials", trials, 1), ("workers", workers, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"The {label} must be a whole number from {least}, not {value!r}.")
    swept, points = _points(snr_db=snr_db, separation=separation, snapshots=snapshots, elements=elements)
    layouts = _layouts(array)
    if trials * len(points) * len(names) * len(layouts) > MAX_TRIALS:
        raise InputError(f"A comparison has at most {MAX_TRIALS} trials over all points and methods. Ask for fewer.")
    scene: dict[str, Any] = {"azimuth": azimuth, "elevation": elevation, "relative_db": relative_db, "jitter": jitter}
    scene |= {"sparsity": sparsity, "positive": positive, "coherent": coherent, "options": options or {}}
    scene |= {"gain_error": gain_error, "coupling": coupling, "distance": distance, "spread": spread, "echoes": echoes}
    given = {name: value for name, value in scene.items() if value is not None}
    experiments = [each for layout in layouts.items() for each in _experiments(*layout, points, given)]
    if len({experiment.unit for experiment in experiments}) > 1:
        raise InputError("Arrays and dictionaries are scored differently. Compare only one kind at a time.")
    owners = [layout for layout in layouts for _ in points]

    # One trial here compiles what the workers need once, and stops at once a method that can serve no point.
    for name in names:
        refusals = (_run(experiment, [name], 1, [seed]) for experiment in experiments)
        if not any(scores for scores, _ in refusals):
            raise InputError(_run(experiments[0], [name], 1, [seed])[1][0])
    bounds = [experiment.bound(np.random.default_rng(seed)) for experiment in experiments]

    # The jobs and their seeds do not depend on the workers. All points share the seeds, which keeps curves smooth.
    jobs = [(index, *job) for index, experiment in enumerate(experiments) for job in _jobs(experiment, trials)]
    parallel = joblib.Parallel(min(workers, len(jobs)), return_as="generator")
    running = parallel(joblib.delayed(_run)(experiments[i], names, count, [seed, start]) for i, start, count in jobs)
    bar = track(running, "Trials", len(jobs), console=Console(stderr=True), transient=True, disable=not progress)
    order = sorted(itertools.product(names, range(len(experiments))), key=lambda key: key[1] // len(points))
    scores: dict[tuple[str, int], list[Scores]] = {key: [] for key in order}
    notes: dict[str, None] = {}
    for (found, remarks), (index, _, _) in zip(bar, jobs, strict=True):
        notes |= dict.fromkeys(_of_layout(owners[index], remark) for remark in remarks)
        for name in found:
            scores[name, index].append(found[name])
    rows = [_row(name, experiments[index], bounds[index], parts) for (name, index), parts in scores.items()]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    if "" not in layouts:
        columns = {"layout": np.array([owners[index] for _, index in scores])} | columns
    return Evaluation(columns, swept + experiments[0].unit * (swept == "separation"), list(notes))


def _layouts(given: Any) -> dict[str, Any]:
    """What is compared, by name. A single array has the name ""."""
    if isinstance(given, list | tuple) and any(isinstance(each, SensorArray) or callable(each) for each in given):
        return {f"array {number}": each for number, each in enumerate(given, 1)}
    if not isinstance(given, Mapping):
        return {"": given}
    layouts = {str(name): each for name, each in given.items()}
    if not layouts or "" in layouts or len(layouts) < len(given):
        raise InputError("Give at least one layout, and each a name of its own.")
    return layouts


def _of_layout(layout: str, text: str) -> str:
    return f"{layout}: {text}" if layout else text


def _points(**axes: Any) -> tuple[str, list[Point]]:
    """The name of the swept value, and the points."""
    given = {name: _values(name, value) for name, value in axes.items() if value is not None}
    swept = [name for name, values in given.items() if len(values) > 1]
    if len(swept) > 1:
        raise InputError(f"Only one value can be swept, but {' and '.join(swept)} are lists. Fix all but one.")
    given.setdefault("snr_db", [20.0] if swept else [float(value) for value in _DEFAULT_SNRS])
    values = [given.get(field.name, [None]) for field in dataclasses.fields(Point)]
    return (swept or ["snr_db"])[0], [Point(*point) for point in itertools.product(*values)]


def _values(name: str, given: ArrayLike) -> list[Any]:
    is_count = name in ("snapshots", "elements")
    low, high = {"snr_db": (-100, 100), "separation": (1e-6, 1e6)}.get(name, (1, 1 << 20))
    values = np.ravel(given)
    if not (
        values.dtype.kind in "iuf"
        and 0 < len(values) <= MAX_POINTS
        and ((low <= values) & (values <= high)).all()
        and not (is_count and (values % 1).any())
    ):
        kind = "whole numbers" if is_count else "numbers"
        raise InputError(f"Give {name} as 1 to {MAX_POINTS} {kind}, each from {low} to {high}.")
    return np.unique(values).astype(int if is_count else float).tolist()


def _experiments(layout: str, array: Any, points: list[Point], scene: dict[str, Any]) -> list[Experiment]:
    try:
        experiments = [_experiment(array, point, scene) for point in points]
        for experiment in experiments:
            experiment.draw(1, np.random.default_rng(0))  # a source may lie within this array and no other
    except InputError as error:
        raise InputError(_of_layout(layout, str(error))) from None
    return experiments


def _experiment(array: Any, point: Point, scene: dict[str, Any]) -> Experiment:
    if callable(array):
        if point.elements is None:
            raise InputError("The array is a function of the element count, so give the elements too.")
        array, kept = array(point.elements), None
    else:
        kept = point.elements
    array = array if isinstance(array, SensorArray) else as_dictionary(array)
    if kept is not None and kept > len(array):
        raise InputError(f"There are only {len(array)} elements, not {kept}. Start from the largest array.")
    defaults: dict[str, Any] = {"sparsity": 2, "positive": False}
    if isinstance(array, SensorArray):
        defaults = _ARRAY_SCENE | _IMPERFECTIONS
    if foreign := set(scene) - {*defaults, "coherent", "options"}:
        kind = "a dictionary" if isinstance(array, SensorArray) else "an array"
        raise InputError(f"{min(foreign)} applies only to {kind}. Leave it out.")
    if isinstance(array, SensorArray):
        return ArrayExperiment(array if kept is None else array.select(range(kept)), point, **defaults | scene)
    return DictionaryExperiment(array[:kept], point, **defaults | scene)


def _jobs(experiment: Experiment, trials: int) -> list[tuple[int, int]]:
    """The first trial of each job, and how many it has."""
    step = int(np.clip(_JOB_VALUES // (experiment.size * experiment.point.snapshots), 1, _JOB_TRIALS))
    return [(start, min(step, trials - start)) for start in range(0, trials, step)]


def _run(
    experiment: Experiment, methods: list[str], trials: int, seed: list[int]
) -> tuple[dict[str, Scores], list[str]]:
    """The scores of the methods that can serve, and the others' reasons."""
    drawn, scores = experiment.draw(trials, np.random.default_rng(seed)), {}
    notes: list[str] = []
    for method in methods:
        try:
            scores[method] = experiment.score(method, drawn, notes)
        except InputError as error:
            notes.append(str(error))
    return scores, notes


def _row(method: str, experiment: Experiment, bound: float, parts: list[Scores]) -> dict[str, Any]:
    point, unit = experiment.point, experiment.unit
    row = {"method": method, "snr_db": point.snr_db, "separation" + unit: point.separation or math.nan}
    row |= {"snapshots": point.snapshots, "elements": experiment.size}
    row["trials"] = sum(len(part["rmse"]) for part in parts)
    for name in experiment.scores:
        values = np.concatenate([part[name] for part in parts if name in part] or [np.full(1, math.nan)])
        if name == "rmse":
            row |= {"rmse" + unit: np.sqrt(values.mean()), "bound" + unit: bound}
        else:
            row[name] = np.median(values) if name.endswith("time_ms") else values.mean()
    return row
