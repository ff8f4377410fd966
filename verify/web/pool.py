"""Runs the page's tasks in workers. One that is cancelled or too slow is killed, and the page lives on."""

import asyncio
import json
import sys
import traceback
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from verify.model.errors import InputError
from verify.model.progress import listening
from verify.runtime.memory import is_shortage
from verify.runtime.worker import Lost, Worker
from verify.web.folder import Folder
from verify.web.replies import Json, refusal, stopped
from verify.web.tasks import Request, Tasks

_WORKERS = 4


class Pool:
    def __init__(self, root: Path, seconds: float, megabytes: int) -> None:
        self.root, self.seconds, self.megabytes = root, seconds, megabytes
        self._threads, self._closed = ThreadPoolExecutor(_WORKERS), False
        self._idle = [Worker() for _ in range(_WORKERS)]  # The last is used first, since it remembers its task.

    async def replies(self, request: Json) -> AsyncGenerator[str]:
        """Lines of progress, and then the answer. Closing the generator cancels the work."""
        loop, lines, left = asyncio.get_running_loop(), asyncio.Queue[Json | None](), Event()

        def tell(stage: str, done: int, total: int | None) -> None:
            news = {"progress": f"{stage}: {done:,}" + (f" of {total:,}" if total else "")}
            loop.call_soon_threadsafe(lines.put_nowait, news)

        answer = loop.run_in_executor(self._threads, self._ask, request, tell, lambda: self._closed or left.is_set())
        answer.add_done_callback(lambda _: lines.put_nowait(None))
        try:
            while news := await lines.get():
                yield json.dumps(news) + "\n"
            yield json.dumps(await answer) + "\n"
        finally:
            left.set()

    def warm_up(self) -> None:
        self._threads.submit(
            self._ask, {"task": "read", "drafts": {"empty.ccs": ""}}, lambda *_: None, lambda: self._closed
        )

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown()
        for worker in self._idle:
            worker.close()

    def _ask(self, request: Json, tell: Callable[..., None], abandoned: Callable[[], bool]) -> Json:
        worker = self._idle.pop()
        try:
            with TemporaryDirectory(prefix="verify-", ignore_cleanup_errors=True) as place, listening(tell):
                work = partial(_answer, self.root, self.megabytes, request, Path(place))
                answer = worker.call(work, self.seconds, abandoned)
        finally:
            self._idle.append(worker)
        if not isinstance(answer, Lost):
            return answer
        if abandoned():
            return stopped("the workbench was stopped.")
        if answer.code is None:
            return stopped(f"it took over {self.seconds:g} s; start the workbench with a higher --timeout.")
        return stopped("its process died, perhaps for want of memory; see --memory.")


@cache
def _tasks(root: Path, megabytes: int) -> Tasks:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    return Tasks(Folder(root))


def _answer(root: Path, megabytes: int, request: Json, place: Path) -> Json:
    """In the worker."""
    try:
        return _tasks(root, megabytes).answer(Request(**request), place)
    except (InputError, OSError) as error:
        return refusal(error)
    except Exception as error:
        if is_shortage(error):
            return stopped("it ran out of memory; start the workbench with a higher --memory.")
        traceback.print_exc()
        return {"verdict": "error", "problem": f"verify met a bug of its own. Please report it: {error!r}"}
