"""Simulated drives, harder than a list of point targets. They share no code with the package's simulator.

Things have extent and height, the verge is a mass of weak echoes, and power falls with range and off the antennas'
axis. Waves also go by way of the road and the guard rail, out, back or both. The board was never calibrated.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from arrays.boards import board
from doa_sbl.model.chirp import Chirp

LIGHT = 299_792_458.0
HEIGHT = 0.6  # m, of the radar above the road
ROAD_BOUNCE, RAIL_BOUNCE = -0.5, -0.4  # amplitudes
SNR_AT_10_M = 32.0  # dB per channel in its cell, of 1 square metre straight ahead
STILL = -1  # the owner of what is no road user

TOWN = Chirp(
    start_frequency=77e9,
    slope=28e12,
    sample_rate=6.25e6,
    samples=256,
    loops=32,
    chirp_seconds=64e-6,
    transmitters=(0, 1, 2),
    frame_seconds=0.05,
)  # to 33 m, and 5 m/s
OPEN_ROAD = replace(TOWN, slope=15e12, loops=64, chirp_seconds=48e-6)  # to 62 m, and 6.7 m/s


class User(NamedTuple):
    """A car, a cyclist or a walker: its centre at time 0, and its velocity over the ground."""

    x: float
    y: float
    vx: float
    vy: float = 0.0
    length: float = 4.2


@dataclass(frozen=True)
class Drive:
    speed: float  # m/s
    chirp: Chirp = TOWN
    board: str = "awr1843boost"
    users: tuple[User, ...] = ()
    turn: float = 0.0  # degrees a second, to the left
    mount: float = 0.0  # degrees by which the radar looks to the left of the car
    rail: float | None = None  # its y
    verge: int = 150  # weak echoes on each side
    phase_error: float = 20.0  # degrees rms, of each TX and each RX
    gain_error: float = 1.5  # dB rms, likewise


_TRAFFIC = (User(12, 0, 9), User(22, 3.3, -11), User(31, 3.3, -9), User(8, -2.5, 5, 0, 1.6), User(20, -4, 0, 1.4, 0.4))
_MOTORWAY = (User(25, 0, 21), User(12, -3.5, 17, 0, 12), User(45, -3.5, 24), User(55, 7, -25))
DRIVES = {
    "parked": Drive(0, users=(User(12, 3, -4), User(20, -4, 0, 1.4, 0.4), User(6, -2.5, 3, 0, 1.6))),
    "street": Drive(5.6),
    "traffic": Drive(10, users=_TRAFFIC),
    "turn": Drive(7, users=_TRAFFIC[1:], turn=25, mount=30),
    "guard rail": Drive(20, OPEN_ROAD, users=_MOTORWAY, rail=2.5, verge=80),
    "two TX": Drive(12, replace(TOWN, transmitters=(0, 1)), "awr1642boost", _TRAFFIC, rail=-5.5),
}


class Truth(NamedTuple):
    """K scatterers as the radar sees them directly, in the middle of a frame."""

    range_m: np.ndarray
    velocity_mps: np.ndarray
    azimuth_deg: np.ndarray
    snr_db: np.ndarray
    owner: np.ndarray  # an index into the drive's users, or STILL


class Road:
    """One drive's world and board, drawn from a seed."""

    def __init__(self, drive, seed, seconds=0.0):
        self.drive, self._rng = drive, np.random.default_rng(seed)
        self._legs = board(drive.board).legs * drive.chirp.wavelength
        self._legs = self._legs - self._legs.mean(axis=1, keepdims=True)
        self._faults = self._draw_faults()
        parts = [*self._still_things(drive.chirp.max_range + drive.speed * seconds), *self._road_users()]
        self._places, self._velocities, self._rcs_db, self._owners = map(np.concatenate, zip(*parts, strict=True))

    def pose(self, time):
        """The radar's place and velocity over the ground, and the matrix from the ground's axes to its own."""
        rate, speed = np.radians(self.drive.turn) or 1e-9, self.drive.speed
        ahead, left = _turned(rate * time)[:2]
        axle = speed / rate * np.array([np.sin(rate * time), 1 - np.cos(rate * time), 0])
        place = axle + 3.5 * ahead + [-3.5, 0, HEIGHT]  # on the bumper, which swings out in a turn
        return place, speed * ahead + 3.5 * rate * left, _turned(rate * time + np.radians(self.drive.mount))

    def users(self, time):
        """(U, 2) the users' centres and (U, 2) their velocities over the ground, in the radar's axes."""
        place, _, axes = self.pose(time)
        rows = np.reshape(self.drive.users, (-1, 5))
        return (rows[:, :2] + time * rows[:, 2:4] - place[:2]) @ axes[:2, :2].T, rows[:, 2:4] @ axes[:2, :2].T

    def frame(self, time=0.0):
        """A cube in noise of variance 1, and its truth."""
        chirp, (origin, own, axes) = self.drive.chirp, self.pose(time)
        places = self._places + time * self._velocities
        # Wheels and limbs do not keep to their owner's velocity.
        swings = (self._owners != STILL) & (places[:, 2] < 0.4)
        velocities = self._velocities * (1 + 0.3 * swings * self._rng.standard_normal(len(places)))[:, None]
        amplitudes = 10 ** ((SNR_AT_10_M + self._rcs_db) / 20) * np.exp(2j * np.pi * self._rng.random(len(places)))

        def way(flip, shift, strength):
            """One way between the radar and each thing's image: its place, its rate and its share of the amplitude."""
            seen, moves = (places * flip + shift - origin) @ axes.T, (velocities * flip - own) @ axes.T
            far = np.linalg.norm(seen, axis=1)
            return seen, np.sum(seen * moves, axis=1) / far, strength * _pattern(seen / far[:, None]) * 10 / far

        ways = [way(1, 0, 1), way([1, 1, -1], 0, ROAD_BOUNCE * (self._rcs_db > -10))]
        if (rail := self.drive.rail) is not None:
            ways.append(way([1, -1, 1], [0, 2 * rail, 0], RAIL_BOUNCE * (places[:, 1] / rail < 0.9)))
        cube = sum(self._echoes(out, back, amplitudes) for out in ways for back in ways)
        noise = self._rng.standard_normal((*chirp.shape, 2)) @ [1, 1j] * np.sqrt(0.5)
        seen, rates, shares = ways[0]
        snr_db = 20 * np.log10(np.abs(amplitudes) * shares**2 + 1e-30)
        truth = np.linalg.norm(seen, axis=1), rates, np.degrees(np.arctan2(seen[:, 1], seen[:, 0])), snr_db
        is_seen = (truth[0] < chirp.max_range) & (snr_db > -10)
        return (self._faults @ cube + noise).astype(np.complex64), Truth(*(v[is_seen] for v in (*truth, self._owners)))

    def _echoes(self, out, back, amplitudes):
        chirp, amplitudes = self.drive.chirp, amplitudes * out[2] * back[2]
        paths = sum(np.linalg.norm(way[0][:, None] - leg, axis=2) for way, leg in zip((out, back), self._legs))  # noqa: B905
        heard = (np.abs(amplitudes) > 0.3) & (paths.max(axis=1) < 2 * chirp.max_range)
        paths, rates = paths[heard], (out[1] + back[1])[heard]
        fast = np.arange(chirp.samples)[:, None, None] / chirp.sample_rate
        per_m = (chirp.start_frequency + chirp.slope * fast) / LIGHT
        slow = (np.arange(chirp.loops) - chirp.loops / 2) * chirp.loop_seconds
        by_channel = _phasors(per_m * (paths + rates[:, None] * (chirp.slots * chirp.chirp_seconds + fast)))
        scale = (1.5 * amplitudes[heard] / np.sqrt(chirp.loops * chirp.samples)).astype(np.complex64)
        return (_phasors(per_m * np.outer(slow, rates)) * scale @ by_channel).transpose(1, 2, 0)

    def _draw_faults(self):
        """(channels, channels) a gain for each TX and each RX, a smaller one for each pair, and coupling of the RX."""
        drive, normal = self.drive, self._rng.standard_normal

        def gains(count, size=1.0):
            spread = drive.gain_error / 8.686 * normal(count) + 1j * np.radians(drive.phase_error) * normal(count)
            return np.exp(size * spread)

        senders = len(drive.chirp.transmitters)
        coupling = np.eye(4) + 0.06 * np.exp(2j * np.pi * self._rng.random()) * (np.eye(4, k=1) + np.eye(4, k=-1))
        return gains(4 * senders, 0.15)[:, None] * np.kron(np.diag(gains(senders)), gains(4)[:, None] * coupling)

    def _still_things(self, length):
        uniform, normal, drive = self._rng.uniform, self._rng.normal, self.drive
        count = int(drive.verge * length / drive.chirp.max_range)

        def things(x, y, z, rcs_db):
            places = np.stack(np.broadcast_arrays(x, y, z), axis=1)
            return places, 0 * places, rcs_db, np.full(len(x), STILL)

        for side in (-1, 1):
            x, posts = uniform(0, length, count), np.arange(uniform(2, 8), length, 7)
            yield things(x, side * (6 + np.abs(normal(0, 4, count))), uniform(0, 2.5, count), normal(-10, 6, count))
            yield things(posts, side * 5.5, uniform(0.4, 2, len(posts)), normal(3, 4, len(posts)))
        yield things(uniform(1.5, length, count), uniform(-5, 5, count), 0.0, normal(-32, 5, count))  # the road itself
        if drive.rail is not None:
            x = np.arange(0, length, 0.5)
            yield things(x, drive.rail, 0.6, normal(-8, 3, len(x)) + 13 * (np.arange(len(x)) % 4 == 0))

    def _road_users(self):
        uniform = self._rng.uniform
        for index, user in enumerate(self.drive.users):
            count, width = int(4 + 2.5 * user.length), min(user.length / 2.4, 2.2)
            along, across = user.length * uniform(-0.5, 0.5, count), width * uniform(-0.5, 0.5, count)
            places = np.stack([user.x + along, user.y + across, uniform(0.2, 1.4, count)], axis=1)
            rcs_db = self._rng.normal(-2 if user.length > 2 else -10, 5, count)
            yield places, np.tile([user.vx, user.vy, 0.0], (count, 1)), rcs_db, np.full(count, index)


def _turned(angle):
    """Rows: forward, left and up, after a turn to the left."""
    return np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def _pattern(toward):
    """One antenna's amplitude: half power at 40 degrees of azimuth and at 18 of elevation, and nothing behind."""
    return np.maximum(toward[:, 0], 0) ** 1.3 * (0.05 + 0.95 * np.exp(-((toward[:, 2] / 0.52) ** 2)))


def _phasors(cycles):
    phase = (2 * np.pi * (cycles % 1)).astype(np.float32)
    return np.cos(phase) + 1j * np.sin(phase)
