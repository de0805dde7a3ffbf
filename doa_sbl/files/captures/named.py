"""What the formats with named variables have in common: .npz, MAT and HDF5."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from doa_sbl.files.captures import frame_metadata
from doa_sbl.files.captures.contents import Contents, Facts, Segment
from doa_sbl.files.captures.stored import IQ_NAMES, Converted, Stored, as_numbers, complex_type, to_complex
from doa_sbl.model.frames import Block

MAX_VARIABLES = 10_000
SAMPLES = "samples"  # the variable that this program writes
_SCALARS = {
    "sample_rate": ("sample_rate", "samplerate", "samp_rate", "sampling_rate", "sample_freq", "fs"),
    "carrier": ("carrier", "carrier_frequency", "center_frequency", "center_freq", "fc"),
    "n_snapshots": ("n_snapshots", "num_snapshots", "snapshots"),
}
_LEAST = {"sample_rate": 100, "carrier": 1000, "n_snapshots": 1}  # below it, the unit is probably not Hz


def contents_of(
    label: str, found: Mapping[str, Stored], description: str | None, attributes: Mapping[str, Any] | None = None
) -> Contents:
    """A file's arrays, with what its single numbers, its `attributes` and this program's `description` say."""
    arrays = {name: numbers for name, stored in found.items() if (numbers := as_numbers(stored))}
    if description is not None and SAMPLES in arrays:
        return Contents(
            label, variables={SAMPLES: Segment(arrays[SAMPLES], frame_metadata.facts_of(json.loads(description)))}
        )
    singles = {name: stored.read(0, 0, 1) for name, stored in arrays.items() if math.prod(stored.shape) == 1}
    facts, notes = Facts(is_matlab=label.startswith("MATLAB")), []
    for fact, names in _SCALARS.items():
        values = {name: value for name, value in (attributes or {}).items() if _leaf(name) in names}
        values |= {name: value for name, value in singles.items() if _leaf(name) in names}
        values = {name: float(np.ravel(value)[0]) for name, value in values.items() if _is_real_number(value)}
        if len(set(values.values())) == 1 and _LEAST[fact] <= (value := max(values.values())) < math.inf:
            change: dict[str, Any] = {fact: int(value) if fact == "n_snapshots" else value}
            facts = replace(facts, **change)
            notes.append(f"Took {min(values)} = {value:g} as the {fact.replace('n_', 'count of ').replace('_', ' ')}.")
    arrays = {name: stored for name, stored in arrays.items() if math.prod(stored.shape) > 1}
    variables = {name: Segment(stored, facts) for name, stored in (arrays | _pairs(arrays)).items()}
    return Contents(label, variables=variables, singles=singles, notes=notes)


def description_of(block: Block) -> str:
    """What to store under the name `frame_metadata.NAME`, beside the frames."""
    return json.dumps(frame_metadata.describe(block) | {"axes": "fml"})


def _pairs(arrays: Mapping[str, Stored]) -> dict[str, Stored]:
    """Complex arrays from real ones that are named as I and Q, or as x_re and x_im."""
    real = {name.lower(): name for name, stored in arrays.items() if stored.dtype.kind != "c"}
    pairs: dict[str, Stored] = {}
    for lower, name in real.items():
        for first, second in IQ_NAMES:
            other = real.get(re.sub(rf"(?<![a-z]){first}(?![a-z])", second, lower, count=1), name)
            if other != name and arrays[name].shape == arrays[other].shape:
                dtype = complex_type(arrays[name].dtype)
                pairs[f"{name}+{other}"] = Converted(to_complex, arrays[name], arrays[other], dtype=dtype)
    return pairs


def _leaf(name: str) -> str:
    return re.split(r"[./]", name.lower())[-1]


def _is_real_number(value: Any) -> bool:
    return np.size(value) == 1 and np.asarray(value).dtype.kind in "iuf"
