"""Which rule for SBL's variances is best? Reproduces the tables and figures of docs/study.md."""

import argparse
import os
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from study_parts import comparison, directions, equation41, pruning, stein
from study_parts.report import Report

PARTS = [
    comparison.against_oracles,
    comparison.along_iterations,
    comparison.with_known_sign,
    stein.against_sbl,
    stein.optimism,
    directions.as_direction_finders,
    pruning.orthogonality_and_pruning,
    equation41.printed_and_defined,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few trials, to see that it runs")
    parser.add_argument("--out", type=Path, default=Path("study"), help="folder for tables.md and the figures")
    options = parser.parse_args()
    report = Report(options.out, options.quick)
    for part in PARTS:
        start = time.process_time()
        part(report)
        print(f"({part.__name__}: {time.process_time() - start:.0f} s of processor time)\n", flush=True)
    report.close()


if __name__ == "__main__":
    main()
