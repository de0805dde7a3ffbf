import contextlib
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and format samples, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the shared recordings are absent")
    return folder


@pytest.fixture
def held(monkeypatch):
    """Makes a file one that cannot be renamed or replaced, as one that is open in a spreadsheet on Windows."""

    def hold(path):
        def replace(old, new, replace=os.replace):
            if Path(path).resolve() in (Path(old).resolve(), Path(new).resolve()):
                raise PermissionError(13, "Access is denied")
            replace(old, new)

        monkeypatch.setattr(os, "replace", replace)

    return hold


@pytest.fixture
def disk_full_after():
    """A context in which no file can grow past so many bytes."""
    resource = pytest.importorskip("resource")

    @contextlib.contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
