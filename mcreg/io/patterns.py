"""Lists of names, in which an entry that is no name is a shell pattern."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase


def is_pattern(entry: str) -> bool:
    return not set(entry).isdisjoint("*?[")


def expanded(entries: Iterable[str], names: Collection[str]) -> tuple[str, ...]:
    """The entries with each pattern replaced by its matches. One that has none stays as it is."""
    found: list[str] = []
    for entry in entries:
        among = names if is_pattern(entry) and entry not in names else ()
        found += [name for name in among if fnmatchcase(name, entry)] or [entry]
    return tuple(dict.fromkeys(filter(None, found)))
