"""Fields of a verdict that are made only if they are read."""

from collections.abc import Iterator, Mapping
from typing import Any


class Fields(Mapping[str, Any]):
    """A field may be given as a function. To list a million interactions costs more than to decide them."""

    def __init__(self, **fields: Any) -> None:
        self._fields = fields

    def __getitem__(self, name: str) -> Any:
        if callable(self._fields[name]):
            self._fields[name] = self._fields[name]()
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the values, and not the search behind them."""
        return dict, (dict(self),)
