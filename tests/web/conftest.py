import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Thread

import pytest

from verify.web.server import Workbench

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PATIENCE = int(os.environ.get("BROWSER_PATIENCE", 120_000))
"""Milliseconds. Every wait is on a condition, so only a failing test takes this long."""


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serve(folder, seconds=300):
        workbench = Workbench(folder, port=0, seconds=seconds, megabytes=2048)
        thread = Thread(target=workbench.serve)
        thread.start()
        try:
            yield workbench
        finally:
            workbench.server.should_exit = True
            thread.join()

    return serve


@pytest.fixture
def command():
    """Starts `verify serve` in a folder. It is bound by the files' permissions, even if the tests run as root."""
    bound = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores Ctrl-C.

    def start(folder):
        line = [*bound, sys.executable, "-m", "verify", "serve", "--no-browser", "--port=0"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        server = servers.enter_context(subprocess.Popen(line, cwd=folder, preexec_fn=interruptible, **streams))
        servers.callback(server.kill)
        server.url = server.stderr.readline().split()[-1]
        server.stderr.readline()
        return server

    with ExitStack() as servers:
        yield start


@pytest.fixture(scope="package")
def workbench(serving, tmp_path_factory):
    """A server on loopback, in a folder that has a file outside it."""
    outer = tmp_path_factory.mktemp("workbench")
    (outer / "outside.ccs").write_text("Private = private.0;")
    (outer / "folder").mkdir()
    with serving(outer / "folder") as served:
        yield served


@pytest.fixture
def folder(workbench):
    root = workbench.folder.root
    shutil.rmtree(root)
    root.mkdir()
    (root / "spec.ccs").write_text("Start = coin.(tea.Start + coffee.Start);\n")
    (root / "impl.ccs").write_text("Start = coin.tea.Start + coin.coffee.Start;\n")
    return root


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET, timeout=PATIENCE)


@pytest.fixture
def page(browser):
    """A fresh profile. A script error fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def bench(page, workbench, folder):
    page.goto(workbench.url)
    page.locator("body:not([inert])").wait_for()
    return page


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect
