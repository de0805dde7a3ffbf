"""Two sources inside one beam, from one snapshot of a 16-element line."""

import doa_sbl as ds

array = ds.ula(16)
truth = [10.0, 14.0]
snapshot = ds.simulate(array, truth, snr_db=25, seed=0)

result = ds.estimate(snapshot, array)
print(result)
result.plot("single_snapshot.png", truth=truth)
