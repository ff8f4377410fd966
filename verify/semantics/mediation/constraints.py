"""What a mediated run requires of the data: guards, each on the instances that it reads."""

from typing import NamedTuple

from verify.semantics.mediation.requirements import Requirement


class Variable(NamedTuple):
    """A field of an instance of a message; or with no field, one value of an opaque condition."""

    name: str
    instance: int
    field: str


class Constraint(NamedTuple):
    """A requirement, with a variable for each of its readings."""

    requirement: Requirement
    variables: tuple[Variable, ...]


class Residue(NamedTuple):
    """What some constraints still say once the variables that no guard will read again are eliminated."""

    formula: int
