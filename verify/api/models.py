"""Models that a program holds on to."""

from typing import TYPE_CHECKING, Any

from verify.api.commands import COMMANDS
from verify.model.lts import LTS
from verify.model.settings import Settings
from verify.notations import loading
from verify.notations.notation import Document
from verify.systems.spaces import state_space

if TYPE_CHECKING:
    import networkx


class Model(Document):
    """A parsed file. `model["Name"]` picks a process or party in it."""

    def lts(self, **options: Any) -> LTS:
        """The state space. Raises `LimitReached` if it has more than `max_states` states."""
        return state_space([self], Settings(**COMMANDS["info"].validated(options)), merge=True)

    def to_networkx(self, **options: Any) -> "networkx.MultiDiGraph[int]":
        """The reachable states, each with a `name`, and the transitions, each with an `action`."""
        from verify.report.graph import to_networkx

        return to_networkx(self.lts(**options))

    def _repr_svg_(self) -> str | None:
        """How a notebook shows it."""
        from verify.report.pictures import portrait

        return portrait(self)


def load(given: loading.Given) -> Model:
    """Read `FILE` or `FILE:Name`. A model that is already loaded is passed through."""
    return given if isinstance(given, Model) else Model(**vars(loading.load(given)))


def parse(text: str, format: str = "ccs", *, path: str | None = None) -> Model:
    """Read a model from a string. `format` is a file extension, and `path` the name that messages use."""
    return Model(**vars(loading.parse(text, format, path=path)))
