"""A radar with no board: simulated frames for Python, for a file, and without end for the window."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.sensor_array import SensorArray
from arrays.view import field_of_view
from doa_sbl.files.atomic import replacing
from doa_sbl.files.radar.config_files import is_json
from doa_sbl.files.radar.words import encode
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.model.taper import noise_gain
from doa_sbl.sources.radar.capture import adc_format
from doa_sbl.sources.radar.examples import example_config as example_config
from doa_sbl.sources.radar.examples import simulated_config, with_defaults
from doa_sbl.sources.radar.mixer import draw_frame, target_table
from doa_sbl.sources.radar.mounting import mount_config, mount_given
from doa_sbl.sources.scene import uneven_gains
from doa_sbl.sources.simulator import Script, Simulator, Stage, Target

MAX_BYTES = 1 << 32  # of a simulated capture
_NOISE_COUNTS = 30.0  # rms in a written capture, unless strong targets would then clip

RADAR_SCRIPT = Script(
    targets=(
        Target(-30, 5, -4, sway=12, range_m=6.0, velocity_mps=1.2),
        Target(8, 0, 0, range_m=12.0),
        Target(19, 0, 0, range_m=12.0),
        Target(35, -5, -2, sway=8, period_s=9, range_m=16.0, velocity_mps=-5.0),
    ),
    snr_db=35.0,
)


def simulate_radar(
    array: SensorArray | str | None,
    chirp: Chirp | str | Path,
    ranges: ArrayLike,
    velocities: ArrayLike = 0,
    azimuth: ArrayLike = 0,
    elevation: ArrayLike = 0,
    *,
    snr_db: ArrayLike = 30,
    gain_error: float = 0.0,
    coupling: float = 0.0,
    subframe: int | None = None,
    seed: int | None = None,
) -> NDArray[np.complex64]:
    """One frame (loops, channels, samples) of point targets, in noise of variance 1.

    `array`, `chirp` and `subframe` are as for `estimate_radar`. Ranges are in m, velocities in m/s away from the radar
    and angles in degrees. `snr_db` is per channel in a target's cell.
    `gain_error` and `coupling` are as for `simulate`.
    """
    chirp, elements, _ = mount_given(array, chirp, Settings(subframe=subframe))
    targets = _checked(chirp, target_table(ranges, velocities, azimuth, elevation, snr_db))
    rng = np.random.default_rng(seed)
    return draw_frame(chirp, elements, targets, rng, uneven_gains(gain_error, rng, len(elements)), coupling)


def simulate_capture(
    out: str | Path,
    settings: Settings,
    azimuth: ArrayLike,
    elevation: ArrayLike,
    ranges: ArrayLike,
    velocities: ArrayLike,
    snr_db: ArrayLike,
    frames: int = 1,
    seed: int | None = None,
    gain_error: float = 0.0,
    coupling: float = 0.0,
) -> Settings:
    """Write frames of moving targets as a DCA1000 .bin file, or as cubes in a .npy file. See `simulate_radar`.

    With no `settings.radar_config`, `example_config` is used, and written beside `out` as .cfg or .chirp.json.
    A .bin file holds all subframes, and the ranges are those of `settings.subframe`.
    Returns the settings that read the capture.
    """
    out = Path(out)
    if out.suffix.lower() not in (".bin", ".npy"):
        raise InputError(f"Cannot write radar frames to {out}. End the name with .bin or .npy.")
    settings, config = with_defaults(settings)
    chirp, is_cube = config.chirp, out.suffix.lower() == ".npy"
    subframes = [config] if is_cube else [with_defaults(replace(settings, subframe=n))[1] for n in config.subframes]
    mounted = [mount_config(each, settings)[:2] for each in subframes]
    targets = _checked(chirp, target_table(ranges, velocities, azimuth, elevation, snr_db))
    if not 0 < frames * 8 * sum(np.prod(each.chirp.shape, dtype=float) for each in subframes) <= MAX_BYTES:
        raise InputError(f"A simulation holds from one frame to {MAX_BYTES >> 30} GiB. Change the number of frames.")
    if settings.radar_config is None:
        settings = replace(settings, radar_config=str(_write_config(out, settings)))

    rng = np.random.default_rng(seed)
    gains = {size: uneven_gains(gain_error, rng, size) for size in {len(array) for _, array in mounted}}
    senders = len(chirp.transmitters) if chirp.phase_steps else 1
    power = 10 ** (targets[:, 4] / 10) * senders * max(noise_gain(each.chirp) for each in subframes)
    scale = np.float32(min(_NOISE_COUNTS, 2 ** (config.adc.bits - 1) / (4 + 2 * np.sqrt(power).sum())))
    with replacing(out) as file:
        if is_cube:
            header = {"descr": "<c8", "fortran_order": False, "shape": (frames, *chirp.shape)}
            np.lib.format.write_array_header_1_0(file, header)
        for _ in range(frames):
            for each, (sent, array) in zip(subframes, mounted, strict=True):
                moved = targets + np.outer(targets[:, 1], [each.delay - config.delay, 0, 0, 0, 0])
                frame = scale * draw_frame(sent, array, moved, rng, gains[len(array)], coupling)
                file.write(frame.tobytes() if is_cube else encode(frame, sent, adc_format(each.adc, settings)))
            targets[:, 0] += targets[:, 1] * _period(chirp)
    return settings


class RadarSimulator(Simulator):
    """Radar frames of a stage's targets in real time. A target that leaves the ranges comes back at their other end."""

    def __init__(self, settings: Settings, stage: Stage | None = None, name: str = "radar simulation") -> None:
        settings, config = with_defaults(settings)
        self.chirp, array, notes = mount_config(config, settings)
        # A board's array depends on the chirp, so the base class gets a stand-in of the same size.
        super().__init__(Settings(array=f"ula:{len(array)}"), stage or Stage(RADAR_SCRIPT), name)
        self.array, self.notes, self.frame_seconds = array, notes, _period(self.chirp)
        self._view = field_of_view(array, settings.azimuth, settings.elevation)[0]

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        number, due, period = start, self.stage.now(), _period(self.chirp)
        while (stop is None or number < stop) and not self._closed.wait(max(due - self.stage.now(), 0)):
            late = int(max(self.stage.now() - due, 0) / period)
            self.lost += late
            yield self.draw(self.stage.script, number, np.array([due + late * period]))
            number, due = number + 1, due + (late + 1) * period

    def draw(self, script: Script, first: int, times: NDArray[np.float64]) -> Block:
        truth, chirp = self.directions(script, times), self.chirp
        rows: Any = [(one.range_m, one.velocity_mps, one.start_s, one.power_db) for one in script.targets]
        start, velocities, start_s, power_db = np.reshape(rows, (-1, 4)).T
        data = np.empty((len(times), *chirp.shape), np.complex64)
        for index, (now, angles) in enumerate(zip(times, truth, strict=True)):
            ranges = (start + velocities * (now - start_s)) % chirp.max_range
            targets = np.column_stack([ranges, velocities, angles, script.snr_db + power_db])
            data[index] = draw_frame(chirp, self.array, targets, self._rng, self.gains(script), script.coupling)
        return Block(data, self.array, first, "radar", times, chirp.sample_rate, chirp=chirp, truth=truth)


def _write_config(capture: Path, settings: Settings) -> Path:
    content = simulated_config(settings).encode()
    path = capture.with_suffix(".chirp.json" if is_json(content) else ".cfg")
    if path.is_file() and not path.read_bytes().startswith(content.partition(b";")[0]):
        raise InputError(f"{path} would be overwritten. Pass it as --radar-config, or give the capture another name.")
    with replacing(path) as file:
        file.write(content)
    return path


def _checked(chirp: Chirp, targets: NDArray[np.float64]) -> NDArray[np.float64]:
    if not ((targets[:, 0] > 0) & (targets[:, 0] < chirp.max_range)).all():
        raise InputError(f"This chirp sees ranges from 0 to {chirp.max_range:.4g} m. Move the targets within them.")
    return targets


def _period(chirp: Chirp) -> float:
    return chirp.frame_seconds or chirp.loops * chirp.loop_seconds
