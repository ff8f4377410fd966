import time
from threading import Event

import pytest

from verify.kernels.threads import each
from verify.model.progress import tick


def test_values_come_in_order_and_the_first_error_is_raised():
    assert each(str.upper, "abc") == ["A", "B", "C"]
    with pytest.raises(ZeroDivisionError):
        each(lambda item: 1 / item, [1, 0, "one"])


def test_the_other_threads_stop_when_the_first_gives_up():
    stopped = Event()

    def work(item):
        if item == "first":
            raise KeyboardInterrupt
        try:
            for _ in range(6000):
                tick("Waiting", 0)
                time.sleep(0.01)
        except KeyboardInterrupt:
            stopped.set()

    with pytest.raises(KeyboardInterrupt):
        each(work, ["first", "second"])
    assert stopped.wait(30)
