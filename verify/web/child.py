"""The process in which the workbench's tasks run: a line of JSON in, then lines of progress and one answer out."""

import json
import os
import sys
import time
import traceback
from pathlib import Path
from typing import TextIO

from verify.model.errors import InputError, LimitReached
from verify.model.progress import listening
from verify.runtime.memory import is_shortage
from verify.web.folder import Folder
from verify.web.replies import Json, refusal, stopped
from verify.web.tasks import Request, Tasks

_SECONDS_BETWEEN_NEWS = 0.2


def main(root: str, megabytes: str) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(megabytes) << 20, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    # A command that prompts or prints must not meet the server's pipes.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks = Tasks(Folder(Path(root)))
    for line in requests:
        _send(replies, _answer(tasks, line, replies))


def _answer(tasks: Tasks, line: str, replies: TextIO) -> Json:
    told = time.monotonic()

    def tell(stage: str, done: int, total: int | None) -> None:
        nonlocal told
        if time.monotonic() - told > _SECONDS_BETWEEN_NEWS:
            told = time.monotonic()
            _send(replies, {"progress": f"{stage}: {done:,}" + (f" of {total:,}" if total else "")})

    try:
        place, request = json.loads(line)
        with listening(tell):
            return tasks.answer(Request(**request), Path(place))
    except (InputError, OSError) as error:
        return refusal(error)
    except LimitReached as limit:
        return stopped(str(limit))
    except Exception as error:
        if is_shortage(error):
            return stopped("it ran out of memory; start the workbench with a higher --memory.")
        traceback.print_exc()
        return {"verdict": "error", "problem": f"verify met a bug of its own. Please report it: {error!r}"}


def _send(replies: TextIO, reply: Json) -> None:
    print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
