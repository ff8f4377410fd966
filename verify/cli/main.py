"""The `verify` process: its settings, its streams and its exit."""

import gc
import os
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    # Start-up is most of a small check. We use no linear algebra, so its threads need not start, and what
    # imports allocate is no garbage.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000, 50, 100)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115  # The caller may have closed it.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        setattr(sys, name, stream)
    words = sys.argv[1:]
    if sys.platform == "linux" and words[:1] != ["serve"]:  # The workbench has child processes of its own.
        from verify.cli.supervision import supervised

        os._exit(supervised(lambda: _run(words), words))
    status = _run(words)
    gc.freeze()
    sys.exit(status)


def _run(words: list[str]) -> int:
    from verify.cli.program import run

    try:
        return run(words)
    except SystemExit as completion:  # Click answers a shell's request for completions in this way.
        return int(completion.code or 0)
