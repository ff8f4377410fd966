"""One pass through the workbench and a report in Firefox, which Playwright can drive only in a build of its own."""

import shutil
import socket
import subprocess

import pytest

import verify

PATIENCE = 120


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.driver.execute_script(f"{script}.map(e => e.value || e.textContent.trim())", [selector])

    def await_text(self, selector, text):
        from marionette_driver import Wait

        Wait(self.driver, PATIENCE).until(
            lambda _: text in " ".join(self.texts(selector)), message=f"{selector}: {text}"
        )

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text(f'user_pref("marionette.port", {port});\nuser_pref("network.dns.disabled", true);')
    line = [program, "--headless", "--marionette", "--no-remote", "--profile", profile, "--window-size=1440,900"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            driver = marionette.Marionette("127.0.0.1", port, startup_timeout=PATIENCE)
            driver.raise_for_port(PATIENCE)
            driver.start_session()
            driver.timeout.implicit = PATIENCE
            yield Firefox(driver)
            driver.delete_session()
        finally:
            process.terminate()


def test_the_workbench_and_a_report(firefox, workbench, folder, tmp_path):
    from marionette_driver.keys import Keys

    firefox.driver.navigate(workbench.url)
    firefox["body:not([inert]) #check [name=reference]"].send_keys("spec.ccs")
    firefox["#check [name=others]"].send_keys("impl.ccs", Keys.ENTER)
    firefox.await_text(".verdict strong", "✗ fails")
    firefox['[data-file="impl.ccs"]'].click()
    firefox.await_text("#text", "coin.tea")

    firefox['[data-mode="game"]'].click()
    firefox["#game .run"].click()
    firefox["#game .moves button"].click()
    firefox.await_text("#game .status", "The checker wins")
    firefox['[data-mode="explore"]'].click()
    firefox["#explore .run"].click()
    firefox["#explore .node.clickable text"].click()
    firefox.await_text("#explore .moves b", "tea coffee")

    firefox['[data-mode="check"]'].click()
    firefox["#text"].clear()
    firefox["#text"].send_keys("Start = Nobody;")
    firefox.await_text("#fault mark", "Nobody")
    firefox.await_text("#check .stale", "impl.ccs has changed")
    firefox["#text"].send_keys(Keys.CONTROL, "zzzzzzzzzzzzzzzzzzzz")
    firefox.await_text("#text", "coin.tea")
    firefox["#text"].clear()
    firefox["#text"].send_keys("Start = coin.(coffee.Start + tea.Start);", Keys.CONTROL, Keys.ENTER)
    firefox.await_text(".verdict strong", "✓ holds")
    firefox["#save"].click()
    firefox.await_text("#notice", "Saved impl.ccs.")

    (folder / "impl.ccs").write_text("Start = coin.tea.Start;")
    verify.bisim(folder / "spec.ccs", folder / "impl.ccs").write_report(tmp_path / "report.html")
    firefox.driver.navigate((tmp_path / "report.html").as_uri())
    firefox['[data-move="first"]'].click()
    firefox.await_text(".stepper output", "At the start")
    firefox['[data-move="next"]'].click()
    firefox.await_text(".edge.now text", "1: coin 1: coin")
