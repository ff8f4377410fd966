"""`verify serve`."""

import webbrowser
from pathlib import Path
from threading import Thread

import click

from verify.api.result import Result
from verify.model.verdict import Outcome, Verdict
from verify.runtime.batch import check_options
from verify.web.server import Workbench


def serve(*, port: int | None = None, browser: bool = True, timeout: float = 300, memory: int = 4096) -> Result:
    check_options(timeout=timeout)
    workbench = Workbench(Path.cwd(), port=port, seconds=timeout, megabytes=memory)
    click.echo(f"The workbench is at {workbench.url}\nPress Ctrl-C to stop it.", err=True)
    if browser:
        Thread(target=webbrowser.open, args=[workbench.url], daemon=True).start()
    workbench.serve()
    return Result(Verdict(Outcome.HOLDS, "the workbench has stopped.", is_answer=False))
