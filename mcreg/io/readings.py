"""Deciding among the plausible readings of an input.

Wherever a file may mean several things, the reader proposes each plausible reading. Evidence that
shows one of them leaves the others implausible. If those that remain give the same data, the run
goes on. Otherwise it stops, with the option that chooses each.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from mcreg.errors import InputError

Plan = TypeVar("Plan")


@dataclass(frozen=True)
class Reading(Generic[Plan]):
    plan: Plan
    condition: str  # what is true if this is the right one, as in "it is a header"
    option: str  # what the user gives to choose it
    data: Hashable = None  # stands for the data that it gives, if different plans may give the same


def decide(doubt: str, readings: Sequence[Reading[Plan]]) -> Plan:
    """The first reading's plan, if all agree. `doubt` is a sentence that says what is unclear."""
    if len({each.plan if each.data is None else each.data for each in readings}) > 1:
        raise ambiguous(doubt, {each.condition: each.option for each in readings})
    return readings[0].plan


def ambiguous(doubt: str, options: dict[str, str]) -> InputError:
    """The error for readings that give different data, from each one's condition and option."""
    return InputError(" ".join([doubt, *(f"If {c}, give {o}." for c, o in options.items())]))
