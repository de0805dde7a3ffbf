"""Multi-frequency SBL: the kernels that fit one set of directions to the covariances of many bins."""
