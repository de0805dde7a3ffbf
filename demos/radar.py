"""An FMCW MIMO frame to a point cloud: a pair in one cell, and a target three times over the Doppler limit.

Then objects are followed through many frames.
"""

import numpy as np

from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.pipeline.tracks import track
from doa_sbl.sources.radar import simulate_radar

chirp = Chirp(
    start_frequency=77e9,
    slope=30e12,
    sample_rate=5e6,
    samples=256,
    loops=64,
    chirp_seconds=100e-6,
    transmitters=(0, 1),
)
truth = {"ranges": [5, 9, 9, 14], "velocities": [3, 0, 0, 15], "azimuth": [20, -4, 3, -30]}
cube = simulate_radar("awr1642boost", chirp, **truth, snr_db=35, seed=0)

frame = estimate_radar(cube, "awr1642boost", chirp)
print(f"The Doppler limit is {chirp.max_velocity:.1f} m/s, and the beam is 14 degrees wide. Truth: {truth}")
print(frame)
frame.plot("radar.png")
frame.cell(range_m=9, velocity_mps=0).plot("radar_cell.png", truth=[-4, 3])

# A second of frames, in which a cyclist crosses and a car of three points comes nearer.
frames = []
for time in np.arange(20) * 0.05:
    x, y = np.array([[8, -3 + 4 * time], *([distance - 6 * time, 3] for distance in (16, 17, 18))]).T
    ranges = np.hypot(x, y)
    velocities = (x * [0, -6, -6, -6] + y * [4, 0, 0, 0]) / ranges
    cube = simulate_radar("awr1642boost", chirp, ranges, velocities, np.degrees(np.arctan2(y, x)), seed=len(frames))
    frames.append(estimate_radar(cube, "awr1642boost", chirp))
objects = track(frames, frame_seconds=0.05)
print(objects.to_dataframe()[["track", "points", "x_m", "y_m", "vx_mps", "vy_mps"]].tail(2).round(2))
objects.plot("radar_objects.png")
print("Saved radar.png, radar_cell.png and radar_objects.png")
