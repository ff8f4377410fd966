"""A result's text and JSON without its suspects, which take far longer to find than a random check does."""

from verify.report import data, text


def message_of(result):
    return text.render(result.value)


def json_of(result):
    return data.render(result.value)
