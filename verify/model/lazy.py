"""A sequence whose items are made when they are looked at, since a walk takes one step of many."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

Value = TypeVar("Value")


@dataclass(frozen=True)
class Mapped(Sequence[Value]):
    make: Callable[[Any], Value]
    seeds: Sequence[Any]

    def __len__(self) -> int:
        return len(self.seeds)

    def __iter__(self) -> Iterator[Value]:
        return map(self.make, self.seeds)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Value]: ...
    def __getitem__(self, index: int | slice) -> Value | Sequence[Value]:
        return Mapped(self.make, self.seeds[index]) if isinstance(index, slice) else self.make(self.seeds[index])
