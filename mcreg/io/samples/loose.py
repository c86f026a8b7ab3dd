"""Comparing ids without case, punctuation, or a prefix or suffix that all of a file's ids share."""

import re
from collections.abc import Iterator, Sequence
from itertools import product, takewhile

LOOSE_ADVICE = "match apart from case, punctuation, or a prefix or suffix: give --match loose."
# An id is cut only between runs of letters or digits, so that S101 never matches S201.
_RUN = re.compile(r"\d+|[^\W\d_]+")


def loose_keys(left: list[str], right: list[str]) -> tuple[list[str], list[str]]:
    """The spellings of both lists that match the most ids, with the least removed.

    No spelling merges two ids of one list, so the match is one to one.
    """
    best, most = (left, right), len(set(left).intersection(right))
    possible = min(len(set(left)), len(set(right)))
    if most == possible:
        return best
    rights = [(keys, set(keys)) for keys in _spellings(right)]
    for keys in _spellings(left):
        for other, members in rights:
            if (shared := len(members.intersection(keys))) > most:
                best, most = (keys, other), shared
        if most == possible:
            break
    return best


def _spellings(labels: list[str]) -> Iterator[list[str]]:
    runs = [_RUN.findall(label.casefold()) for label in labels]
    if all(run[: len(run) // 2] * 2 == run for run in runs):  # PLINK writes S01 as S01_S01.
        yield from _if_one_to_one(labels, [run[: len(run) // 2] for run in runs])
    before = len(_shared_start(runs))
    after = len(_shared_start([run[::-1] for run in runs]))
    for start, end in product(range(before + 1), range(after + 1)):
        yield from _if_one_to_one(labels, [run[start : len(run) - end] for run in runs])
    # A shared prefix or suffix may also end inside a run of letters, as in sampleA and sampleB.
    cores = ["".join(run[before : len(run) - after]) for run in runs]
    start = len(list(takewhile(str.isalpha, _shared_start(cores))))
    end = len(list(takewhile(str.isalpha, _shared_start([core[::-1] for core in cores]))))
    if start or end:
        yield from _if_one_to_one(labels, [[core[start : len(core) - end]] for core in cores])


def _shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    places = takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))
    return [items[0] for items in places]


def _if_one_to_one(labels: list[str], runs: list[list[str]]) -> Iterator[list[str]]:
    """The runs joined, with and then without the leading zeros that spreadsheets drop."""
    keys = list(map("".join, runs))
    unpadded = ["".join(part.lstrip("0") or "0" for part in run) for run in runs]
    for spelling in [keys] if keys == unpadded else [keys, unpadded]:
        if all(spelling) and len(set(spelling)) == len(set(labels)):
            yield spelling
