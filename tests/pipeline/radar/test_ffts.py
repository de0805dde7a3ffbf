import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from doa_sbl.pipeline.radar.doppler import both_ffts


@given(st.sampled_from([1, 2, 6, 8, 16, 32, 128]), st.integers(1, 3), st.sampled_from([8, 16, 24, 32, 64, 512]))
def test_both_ffts_are_those_of_numpy(loops, channels, samples):
    rng = np.random.default_rng(loops)
    frame = (rng.standard_normal((loops, channels, samples, 2)) @ [1, 1j]).astype(np.complex64)
    by_loop, by_sample = rng.random(loops, np.float32), rng.random((channels, samples), np.float32)
    expected = np.fft.fft2(frame * by_loop[:, None, None] * by_sample, axes=(0, 2))
    assert np.abs(both_ffts(frame, by_loop, by_sample) - expected).max() < 1e-5 * np.abs(expected).max()
