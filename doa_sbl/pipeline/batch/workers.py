"""Where tasks run: on this machine's threads, or on a Dask cluster."""

import contextlib
import functools
import logging
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from doa_sbl.estimation.threads import count_cores
from doa_sbl.files.batch.parts import Part
from doa_sbl.files.batch.record import program
from doa_sbl.model.errors import InputError
from doa_sbl.pipeline.batch.task import BatchTask, close_idle, run_task

_MAX_THREADS = 1024
_CONNECT_SECONDS = 10


class Workers(NamedTuple):
    submit: Callable[[BatchTask], Future[Part]]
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
        yield Workers(lambda task: executor.submit(run_task, task), lambda: 2 * count + 2)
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
        threads = functools.lru_cache(1)(lambda _second: sum(client.nthreads().values()))
        executor, on_worker = client.get_executor(pure=False), _guarded(program())
        try:
            yield Workers(
                lambda task: executor.submit(on_worker, pickle.dumps(task)),
                lambda: 3 * threads(int(time.monotonic())) + 2,
                (distributed.KilledWorker,),
            )
        except distributed.client.ClosedClientError:
            raise ConnectionError("The scheduler is gone. Start it again, and run the same again to resume.") from None
        except ImportError as error:
            raise InputError(f"{error} What was finished is kept, and the same command resumes.") from None
        with contextlib.suppress(OSError):  # the results are whole by now
            client.run(close_idle, on_error="ignore")


def _guarded(wanted: dict[str, str]) -> Callable[[bytes], Part]:
    """What a worker runs. One may join at any time, so each task checks that it has this very program.

    A nested function travels whole, and the task as bytes, so the check needs nothing that another version may lack.
    """

    def on_worker(task: bytes) -> Part:
        import distributed

        try:
            from doa_sbl.files.batch.record import program

            is_same = program() == wanted
        except ImportError:
            is_same = False
        if not is_same:
            raise ImportError(
                f"The worker {distributed.get_worker().address} has another version of doa-sbl, or none. "
                f"Stop it, or install {wanted['doa-sbl']} there from the same source as here, and restart it."
            )
        from doa_sbl.pipeline.batch.task import run_task

        return run_task(pickle.loads(task))

    return on_worker
