"""Many independent calls: in this process, in local processes, or on a Dask cluster.

A call that takes too long, or whose process dies, gives `Lost` and costs no other call its result. For
that, each thread of the executor, be it local or Dask's, makes its calls in a child process of its own.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from verify.model.errors import InputError
from verify.model.progress import tick
from verify.model.tuning import tuning
from verify.notations.loading import reading_once
from verify.runtime.worker import Lost as Lost
from verify.runtime.worker import Worker

if TYPE_CHECKING:
    from concurrent.futures import Future

Item = TypeVar("Item")
Value = TypeVar("Value")
_Outcome = tuple[Any, Exception | None]

IDLE_SECONDS = 120
"""How long a cluster may be without workers. One that scales on demand needs time to start them."""

_this_thread = threading.local()


@dataclass(frozen=True)
class _Pool:
    """`capacity` is the number of calls that can run at present."""

    submit: Callable[[Callable[[], Any]], "Future[Any]"]
    capacity: Callable[[], int]


def run(
    work: Callable[[Item], Value],
    items: Sequence[Item],
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    stage: str = "Running",
    changes_folder: bool = False,
) -> list[Value | Lost]:
    """`work(item)` for each item, in their order. An exception of `work` ends the batch, and is raised here.

    With one job, no `scheduler` and no `timeout`, all happens in this process. Otherwise `work`, the items
    and the values are pickled; and for a cluster, the items must carry the content of their files. Work that
    `changes_folder` also goes to a child process if other threads would notice.
    """
    check_options(jobs=jobs, scheduler=scheduler, timeout=timeout)
    calls = [partial(work, item) for item in items]
    if scheduler is not None:
        with _cluster(scheduler, timeout) as pool:
            return _gather(pool, calls, stage)
    if timeout is not None or jobs > 1 or (changes_folder and _has_company()):
        with _processes(jobs, timeout) as pool:
            return _gather(pool, calls, stage)
    values: list[Value | Lost] = []
    with reading_once():
        for call in calls:
            tick(stage, len(values), len(calls))
            values.append(call())
    return values


def _has_company() -> bool:
    others = (thread for thread in threading.enumerate() if thread is not threading.current_thread())
    return any(not thread.daemon for thread in others)


def check_options(*, jobs: int = 1, scheduler: str | None = None, timeout: float | None = None) -> None:
    if jobs < 1:
        raise InputError("--jobs must be at least 1")
    if timeout is not None and not 0 < timeout < threading.TIMEOUT_MAX:
        raise InputError("--timeout must be a number of seconds above 0")
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler needs an address, such as tcp://HOST:8786")
    if scheduler is not None and jobs > 1:
        raise InputError("give --jobs or --scheduler, not both; a cluster runs as many checks as it has threads")


def _gather(pool: _Pool, calls: Sequence[Callable[[], Value]], stage: str) -> list[Value | Lost]:
    """Only a few calls wait at a time, since each may carry large files."""
    from concurrent.futures import FIRST_COMPLETED, wait

    values: dict[int, Value | Lost] = {}
    running: dict[Future[Any], int] = {}
    waiting = enumerate(calls)
    capacity, asked, staffed = 0, -math.inf, time.monotonic()
    while len(values) < len(calls):
        if time.monotonic() - asked > 1:
            capacity, asked = pool.capacity(), time.monotonic()
        staffed = asked if capacity > 0 else staffed
        if capacity < 0 or asked - staffed > IDLE_SECONDS:
            break
        for index, call in islice(waiting, max(0, 4 * capacity + 16 - len(running))):
            running[pool.submit(call)] = index
        for future in wait(running, 1, FIRST_COMPLETED).done:
            values[running.pop(future)] = _outcome(future)
        tick(stage, len(values), len(calls))
    left = Lost("the scheduler went away" if capacity < 0 else f"the cluster had no worker for {IDLE_SECONDS} s")
    return [values.get(index, left) for index in range(len(calls))]


def _outcome(future: "Future[Any]") -> Any:
    """An exception of the work comes as a value, so one of the future's own is the cluster's."""
    if future.cancelled():
        return Lost("the cluster cancelled it")
    if failure := future.exception():
        return Lost(f"the cluster could not run it ({type(failure).__name__}: {failure})")
    value, error = future.result()
    if error:
        raise error
    return value


def _in_child(call: Callable[[], Any], timeout: float | None, abandoned: Callable[[], bool]) -> _Outcome:
    if not hasattr(_this_thread, "worker"):
        _this_thread.worker = Worker()
    try:
        return _this_thread.worker.call(call, timeout, abandoned), None
    except Exception as error:
        return None, error


@contextmanager
def _processes(jobs: int, timeout: float | None) -> Iterator[_Pool]:
    from concurrent.futures import ThreadPoolExecutor

    workers, over = list[Worker](), threading.Event()

    def hire() -> None:
        _this_thread.worker = Worker(reading_once)
        workers.append(_this_thread.worker)

    executor = ThreadPoolExecutor(jobs, initializer=hire)
    try:
        yield _Pool(lambda call: executor.submit(_in_child, call, timeout, over.is_set), lambda: jobs)
    finally:
        over.set()
        executor.shutdown()
        for worker in workers:
            worker.close()


@contextmanager
def _cluster(address: str, timeout: float | None) -> Iterator[_Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with: pip install 'verify-services[dask]'") from None
    try:
        client: Any = Client(address, timeout=tuning().connect_seconds, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def capacity() -> int:
        """Negative once the scheduler is gone."""
        try:
            return sum(client.nthreads().values()) if client.status == "running" else -1
        except (OSError, RuntimeError):
            return -1

    with client:
        executor = client.get_executor(pure=False)
        yield _Pool(lambda call: executor.submit(_on_the_cluster, call, timeout), capacity)


def _on_the_cluster(call: Callable[[], Any], timeout: float | None) -> _Outcome:
    """Dask cannot stop a task that has begun. Once its client is gone, it only marks the task as cancelled."""
    from distributed import get_worker

    task = get_worker().state.tasks[get_worker().get_current_task()]
    return _in_child(partial(_afresh, call), timeout, lambda: task.state == "cancelled")


def _afresh(call: Callable[[], Value]) -> Value:
    """A cluster's processes outlive the batch, so they must not remember its files."""
    with reading_once():
        return call()
