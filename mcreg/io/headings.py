"""The names of columns, and what they say about a column's role."""

import re

_ID_NAMES = ("id", "sampleid", "iid")
_UNITS_OF_STUDY = "sample|subject|subj|patient|participant|individual|person|specimen|animal|mouse"
_SUGGESTS_IDS = re.compile(rf"({_UNITS_OF_STUDY})(id|no|nr|num|number|code|name)?|eid|seqn")
_ENDS_IN_ID = re.compile(r".*([\W_][Ii][Dd]|[a-z]I[Dd])")  # Neither "lipid" nor "COVID" matches.
_CORNERS = ("sample", "subject", "patient", "name", "gene", "probe")
_PLACEHOLDERS = ("Unnamed: 0", "...1", "Row.names")  # pandas and R call an unnamed column so.


def clean(cell: str) -> str:
    """A name or label, without the apostrophe that keeps it from being a spreadsheet formula."""
    cell = cell.strip()
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def clean_names(cells: list[str]) -> list[str]:
    names = [clean(cell) for cell in cells]
    return ["", *names[1:]] if names and names[0] in _PLACEHOLDERS else names


def plain(name: str) -> str:
    """A name without case or punctuation, which is how headings are compared."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_id_name(name: str) -> bool:
    """Whether a column of this name always holds the samples' ids."""
    return name[-1:] in "dD" and plain(name) in _ID_NAMES


def suggests_ids(name: str) -> bool:
    """Whether a name is usual for ids, as "patient" and "plot_id" are."""
    return is_id_name(name) or bool(
        _SUGGESTS_IDS.fullmatch(plain(name)) or _ENDS_IN_ID.fullmatch(name)
    )


def is_corner(cell: str, labels: list[str]) -> bool:
    """Whether a table's first cell is a heading, such as "sample", and not one of the labels."""
    numbered = len(labels) > 2 and all(map(has_digit, labels))
    heading = cell.lower().removesuffix("s") in _CORNERS
    return heading or is_id_name(cell) or (cell.isalpha() and numbered)


def has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))


def made_unique(names: list[str]) -> list[str]:
    """The names with `.1`, `.2`, … after the repeats, as R and pandas write them."""
    taken, unique = set(names), []
    last: dict[str, int] = {}
    for name in names:
        if name and name in last:
            while (numbered := f"{name}.{last[name] + 1}") in taken:
                last[name] += 1
            taken.add(name := numbered)
        last.setdefault(name, 0)
        unique.append(name)
    return unique
