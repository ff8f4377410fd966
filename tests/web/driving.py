"""What a user does in the workbench."""

from contextlib import contextmanager


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, mode):
    page.locator(f'[data-mode="{mode}"]').click()


def open_file(page, name):
    press(page, "Open…")
    page.locator("#picker").get_by_role("button", name=name, exact=True).click()
    page.get_by_label(f"Text of {name}").wait_for()


def upload(page, name, data):
    page.locator("#uploads").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
    page.get_by_role("button", name=f"{name} (not saved)").wait_for()


def fill(page, **values):
    for name, value in values.items():
        field = page.locator(f".mode:visible [name={name}]").first
        if not field.is_visible():
            page.locator(".mode:visible summary").click()
        (field.select_option if field.evaluate("field => field.tagName") == "SELECT" else field.fill)(value)


def run(page, command=None, **values):
    if command:
        page.get_by_role("combobox", name="Command").select_option(command)
    fill(page, **values)
    page.locator(".mode:visible button.run").click()


@contextmanager
def answering(page, *answers):
    """Each answer is the text for a prompt, or whether to confirm. Gives the questions that were asked."""
    questions = []

    def answer(dialog):
        given = answers[len(questions)]
        questions.append(dialog.message)
        dialog.accept(given) if isinstance(given, str) else dialog.accept() if given else dialog.dismiss()

    page.on("dialog", answer)
    yield questions
    page.remove_listener("dialog", answer)
    assert len(questions) == len(answers)
