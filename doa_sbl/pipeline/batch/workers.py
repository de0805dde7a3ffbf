"""Where tasks run: on this machine's threads, or on a Dask cluster. Both look like an `Executor`."""

import contextlib
import functools
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, NamedTuple

from doa_sbl.estimation.threads import count_cores
from doa_sbl.files.batch.record import program_version
from doa_sbl.model.errors import InputError
from doa_sbl.pipeline.batch.task import close_idle

_MAX_THREADS = 1024
_CONNECT_SECONDS = 10


class Workers(NamedTuple):
    executor: Executor
    capacity: Callable[[], int]  # tasks to have under way: enough that no worker waits, few enough to bound memory
    losses: tuple[type[Exception], ...] = ()  # errors that mean that one task keeps killing its workers


def open_workers(count: int | None, scheduler: str | None) -> contextlib.AbstractContextManager[Workers]:
    if count is not None and not 1 <= count <= _MAX_THREADS:
        raise InputError(f"The number of workers must be from 1 to {_MAX_THREADS}, not {count}.")
    if count is not None and scheduler:
        raise InputError("A cluster's size is set where its workers start. Give either workers or a scheduler.")
    return _cluster(scheduler) if scheduler else _threads(count or count_cores())


@contextlib.contextmanager
def _threads(count: int) -> Iterator[Workers]:
    """The engine releases the interpreter's lock, so threads do as well as processes, and start at once."""
    executor = ThreadPoolExecutor(count, thread_name_prefix="doa-sbl-batch")
    try:
        yield Workers(executor, lambda: 2 * count + 2)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for the tasks under way
        close_idle()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'doa-sbl[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. Give the address that `dask scheduler` prints."
        ) from None
    # Dask logs tracebacks when its scheduler is lost; the error that is raised says it in a line.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL), client:
        if not client.nthreads():
            logging.getLogger("doa_sbl").warning("Waiting for a worker. Start one with: dask worker %s", address)
            client.wait_for_workers(1)
        _check_versions(client)
        threads = functools.lru_cache(1)(lambda _second: sum(client.nthreads().values()))
        executor = client.get_executor(pure=False)
        try:
            yield Workers(executor, lambda: 3 * threads(int(time.monotonic())) + 2, (distributed.KilledWorker,))
        except distributed.client.ClosedClientError:
            raise ConnectionError("The scheduler is gone. Start it again, and run the same again to resume.") from None
        with contextlib.suppress(OSError):  # the results are whole by now
            client.run(close_idle, on_error="ignore")


def _check_versions(client: Any) -> None:
    for worker, version in client.run(program_version, on_error="return").items():
        if version != program_version() and not isinstance(version, OSError):  # a lost worker is no matter
            raise InputError(f"The worker {worker} must have doa-sbl {program_version()}, but answers: {version}")
