"""The errors for ids that do not match, each with the options that would mend it."""

import re
from collections.abc import Iterator

from mcreg.errors import InputError, as_typed, count, listing
from mcreg.io.samples.ids import Ids
from mcreg.io.samples.loose import loose_keys
from mcreg.io.transposing import suggestion
from mcreg.io.variables import MOST_SUGGESTED


def in_one_order(here: list[str], there: list[str]) -> bool:
    """Whether the ids that two lists share, however loosely, come in the same order in both."""
    here, there = loose_keys(here, there)
    shared = set(here).intersection(there)
    return [key for key in here if key in shared] == [key for key in there if key in shared]


def _differences(left: Ids, right: Ids, only_a: list[str], only_b: list[str]) -> str:
    """Count the ids that only one table has, and name the first few."""
    return "; ".join(
        f"{count(len(labels), 'id')} only in {ids.table.label} ({listing(labels, 3)})"
        for labels, ids in ((only_a, left), (only_b, right))
        if labels
    )


def mismatch(
    left: Ids, right: Ids, only_a: list[str], only_b: list[str], match: str, spare: bool
) -> InputError:
    """An error that offers only the options that would join these tables."""
    a, b = left.table, right.table
    some_shared = len(only_a) < len(set(left.labels))
    here, there = map(set, loose_keys(left.labels, right.labels))
    extra = only_a if spare else list(dict.fromkeys(only_a + only_b))
    advice = ["" if some_shared or spare else suggestion(a, b)]
    if here == there or (spare and here < there and not left.is_counter):
        advice.append(
            "They match apart from case, punctuation, or a prefix or suffix: give --match loose."
        )
    elif not any(advice):
        advice += _other_remedies(left, right, extra * bool(here & there), some_shared, match)
    if not any(advice):
        advice.append("Give each sample the same id in both, and name that column with --id.")
    return InputError(
        f"The ids of {a.label} ({left.heading}) and {b.label} ({right.heading}) differ: "
        f"{_differences(left, right, only_a, only_b)}. {' '.join(filter(None, advice))}"
    )


def _other_remedies(
    left: Ids, right: Ids, extra: list[str], some_shared: bool, match: str
) -> Iterator[str]:
    if some_shared and (match != "loose" or not set(left.labels).isdisjoint(right.labels)):
        yield "To keep the samples that are in both, give --match common."
    if 0 < len(extra) <= MOST_SUGGESTED and not (left.is_counter or right.is_counter):
        yield f"To leave these out, give {as_typed('--ignore', extra)}."
    same_length = len(left.table) == len(right.table)
    if same_length and in_one_order(left.labels, right.labels) and not reordered(left, right):
        yield "If the rows are the same samples in one order, give --match position."


def reordered(left: Ids, right: Ids) -> bool:
    """Whether the ids show another order by the numbers in them, as a_1, b_2 and 2, 1 do."""
    numbers = [
        [re.sub(r"\D", "", label).lstrip("0") for label in ids.labels] for ids in (left, right)
    ]
    return numbers[0] != numbers[1] and sorted(numbers[0]) == sorted(numbers[1])
