"""Azimuth and elevation from 24 antennas scattered through a 30 cm cube, at 2.4 GHz."""

import numpy as np

import doa_sbl as ds

positions = np.random.default_rng(0).uniform(0, 30, (24, 3))
array = ds.SensorArray(positions, unit="cm", frequency=2.4e9)
truth = np.array([[-120, 10], [35, 40], [60, -25]])
snapshot = ds.simulate(array, truth[:, 0], truth[:, 1], snr_db=20, seed=0)

result = ds.estimate(snapshot, array)
print(result)
result.plot("arbitrary_array.png", truth=truth)
