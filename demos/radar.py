"""An FMCW MIMO frame to a point cloud: a pair in one cell, and a target three times over the Doppler limit."""

from doa_sbl.model.chirp import Chirp
from doa_sbl.pipeline.radar import estimate_radar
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
print("Saved radar.png and radar_cell.png")
