"""NumPy's .npz archives."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from doa_sbl.files.atomic import replacing
from doa_sbl.files.captures import frame_metadata, named
from doa_sbl.files.captures.contents import Contents
from doa_sbl.files.captures.npy import HEAD_BYTES, stored_array
from doa_sbl.files.captures.region import zip_member
from doa_sbl.files.captures.stored import Stored
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings


def read(path: Path, settings: Settings, size: int | None) -> Contents:
    found: dict[str, Stored] = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist()[: named.MAX_VARIABLES]:
            if member.filename.endswith(".npy"):
                with archive.open(member) as stream:
                    stored = stored_array(io.BytesIO(stream.read(HEAD_BYTES)), zip_member(path, member))
                if stored:
                    found[member.filename.removesuffix(".npy")] = stored
    description = found[frame_metadata.NAME].read(0, 0, 1).item().decode() if frame_metadata.NAME in found else None
    return named.contents_of("NumPy .npz", found, description)


def save(path: Path, block: Block) -> None:
    variables: dict[str, Any] = {named.SAMPLES: block.data, frame_metadata.NAME: [named.description_of(block).encode()]}
    with replacing(path) as file:
        np.savez(file, **variables)
