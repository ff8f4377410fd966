"""BPEL processes of any size, for the benchmarks."""

_NAMESPACE = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"


def saga(steps: int, *, forgetful: bool = False) -> str:
    """Books one thing after another, and undoes them all if a booking faults. A `forgetful` one leaves the first."""

    def booking(number: int) -> str:
        undo = "<empty/>" if forgetful and not number else f'<invoke partnerLink="shop" operation="undo{number}"/>'
        book = f'<invoke partnerLink="shop" operation="book{number}" outputVariable="receipt"/>'
        return f"<scope><compensationHandler>{undo}</compensationHandler>{book}</scope>"

    handler = "<faultHandlers><catchAll><compensate/></catchAll></faultHandlers>"
    return process("Saga", handler, "<sequence>", *map(booking, range(steps)), "</sequence>")


def relay(number: int, *, replies: bool = True) -> str:
    """One of a chain of processes, each of which calls the next before it replies."""
    return process(
        f"Relay{number}",
        f'<sequence><receive partnerLink="up" operation="ask{number}" variable="question" createInstance="yes"/>',
        f'<invoke partnerLink="down" operation="ask{number + 1}" inputVariable="question" outputVariable="answer"/>',
        f'<reply partnerLink="up" operation="ask{number}" variable="answer"/>' * replies + "</sequence>",
    )


def process(name: str, *lines: str) -> str:
    return "\n".join([f'<process name="{name}" xmlns="{_NAMESPACE}">', *lines, "</process>\n"])
