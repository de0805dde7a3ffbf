import numpy as np
import pytest
from scipy.io import savemat

import doa_sbl as ds
from doa_sbl.files.captures.region import Region


@pytest.mark.parametrize("start", [0, 301])
def test_frames_that_are_spread_over_a_file_are_read_rightly_in_few_passes(tmp_path, monkeypatch, start):
    frames = np.random.default_rng(0).standard_normal((1100, 8, 512), np.float32).view(np.complex64)
    savemat(tmp_path / "a.mat", {"x": frames})  # in MATLAB's order, the first axis runs fastest
    passes, fill = [], Region.fill
    with ds.open_source(tmp_path / "a.mat", ds.Settings(array="ula:8", axes="fml", dc="keep")) as source:
        monkeypatch.setattr(
            Region, "fill", lambda self, runs, *at: (passes.append(len(runs) > 1), fill(self, runs, *at))
        )
        blocks = list(source.blocks(start))
    assert np.array_equal(np.concatenate([block.data for block in blocks]), frames[start:])
    assert sum(passes) <= 2 * 3 < len(blocks)  # real and imaginary parts lie apart
