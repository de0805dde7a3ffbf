"""What many snapshots add: coherent sources, more sources than elements, and many frames at once."""

import numpy as np

import doa_sbl as ds

line = ds.ula(8)
multipath = ds.simulate(line, [-10, 25], snr_db=(20, 14), snapshots=100, coherent=True, seed=0)
print("A signal and its echo", ds.estimate(multipath, line), sep="\n")

sparse = ds.nested(3, 3)
truth = np.linspace(-50, 50, 8)
data = ds.simulate(sparse, truth, snr_db=10, snapshots=500, seed=0)
crowd = ds.Estimator(sparse).estimate_covariance(data @ data.conj().T / 500, n_snapshots=500)
print("\nEight sources on six elements, from the covariance", crowd, sep="\n")
crowd.plot("multi_snapshot.png", truth=truth)

results = ds.Estimator(line).estimate_many(ds.simulate(line, 20, snr_db=0, snapshots=32, frames=1000, seed=0))
print(f"\n{len(results)} frames of one source at 20 degrees: median {np.median(results.azimuth):.2f}")
