"""Makes a changed copy of a process, and leaves the original as it is."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache
from typing import Any

from verify.model.depth import deep
from verify.notations.bpel.syntax.workflow import Activity, Catch, Scope


def rewritten(root: Scope, change: Callable[[Activity], Activity]) -> Scope:
    """`change` sees each activity of the original, parents first, and what it returns is rewritten further."""

    @cache
    def activity(original: Activity) -> Activity:
        changed = change(original)
        return replace(changed, **{field.name: inside(getattr(changed, field.name)) for field in fields(changed)})

    def inside(value: object) -> Any:
        if isinstance(value, Catch):
            return value._replace(body=activity(value.body))
        if type(value) is tuple:
            return tuple(map(inside, value))
        return activity(value) if isinstance(value, Activity) else value

    with deep():
        copy: Scope = inside(root)
    return copy
