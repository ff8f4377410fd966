"""Tells whether services that must talk to each other fit, and if not, where.

Each name is imported when it is first used, so that a check loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verify.api.compatibility import compat as compat
    from verify.api.compatibility import rank as rank
    from verify.api.models import Model as Model
    from verify.api.models import load as load
    from verify.api.models import parse as parse
    from verify.api.questions import *  # noqa: F403
    from verify.api.result import Result as Result
    from verify.model.errors import InputError as InputError
    from verify.model.errors import LimitReached as LimitReached
    from verify.model.lts import LTS as LTS
    from verify.suite.running import check as check

_HOMES = {
    "api.compatibility": ("compat", "rank"),
    "api.models": ("Model", "load", "parse"),
    "api.result": ("Result",),
    "model.errors": ("InputError", "LimitReached"),
    "model.lts": ("LTS",),
    "suite.running": ("check",),
}
"""Where each name is that is not in `api.questions`."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if name not in __dir__():
            raise AttributeError(f"module 'verify' has no attribute '{name}'")
        home = next((home for home, names in _HOMES.items() if name in names), "api.questions")
        return getattr(import_module(f"verify.{home}"), name)

    def __dir__() -> list[str]:
        commands = import_module("verify.api.commands").COMMANDS.keys() - {"serve"}
        return sorted(commands.union(*_HOMES.values()))
