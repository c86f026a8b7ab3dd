"""Numbers that stand for a missing value.

Such codes are conventional values that lie apart at one end of a column. Data can reach the same
values, so a code needs a gap between it and the rest.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.compact import Matrix
from mcreg.data.storage import stored
from mcreg.errors import as_typed, listing
from mcreg.io.log import Log
from mcreg.io.numbers import as_labels
from mcreg.io.readings import ambiguous
from mcreg.io.samples.sample_sheet import SheetColumn
from mcreg.io.variables import Variables

# Readers of genotypes write −127 for a missing call in an int8 array.
_USUAL = [-9, -99, -99.9, -127, -999, -999.9, -9999, -9999.9, -99999, 999, 999.9, 9999, 99999]
# Surveys have several reasons for a gap. Their codes are commoner as data, so need more evidence.
_OF_SURVEYS = [*range(-8, 0), -66, -77, -88, -97, -98, -777, -818, -888, -998, 77, 88, 97, 98, 99]
_OF_SURVEYS += [666, 777, 888, 996, 997, 998, 7777, 8888, 9996, 9997, 9998, 77777, 88888]
_CODES = np.array(_USUAL + _OF_SURVEYS, np.float32)  # A value may be in either precision.
_FEWEST_OTHERS = 2  # Fewer other values have no range to lie outside.
_TELLING = 10  # A gap is no accident if so many values lie within its width of it.
_LARGEST_LOGARITHM, _MANY_ZEROS = 15, 0.08
_FAR_ABOVE = 5  # Counts have long upper tails, so one positive code must lie five ranges out.
# Where five or more columns reach a value within a quarter of a code, one may reach it by chance.
_NEAR, _MANY_NEAR = 0.25, 5


class _Suspect(NamedTuple):
    column: int
    codes: Floats  # from the outermost inwards
    stark: bool


def check_codes(
    found: Variables, values: Matrix, rows: Ints, log: Log, predictors: bool = False
) -> None:
    """Stop at codes. Where chance could explain them, the user gets a notice."""
    sure: list[_Suspect] = []
    unsure: list[_Suspect] = []
    ends = stored(values, as_it_is=True).extremes(np.arange(rows.size))
    for sign, own in zip((-1, 1), ends, strict=True):
        hits = np.flatnonzero(_are_codes(own) & (sign * own > 0)).tolist()
        suspects = list(filter(None, (_suspect(values[:, j], j, sign) for j in hits)))
        for code in {each.codes[0] for each in suspects}:
            alike = [each for each in suspects if each.codes[0] == code]
            near = np.count_nonzero(np.abs(own - code) < _NEAR * abs(code)) - len(alike)
            by_chance = near >= max(_MANY_NEAR, len(alike))
            by_chance |= predictors and _are_floors(values, alike)
            sure += [each for each in alike if each.stark and not by_chance]
            unsure += [each for each in alike if code in _USUAL and (by_chance or not each.stark)]
    if suspects := sorted(sure or unsure, key=lambda each: each.column):
        _report(found, values[:, suspects[0].column], rows, suspects, log if not sure else None)


def _are_codes(values: Floats) -> Bools:
    with np.errstate(over="ignore"):
        exact = np.abs(values - values.round(1)) < 1e-3
        return exact & np.isin(values.astype(np.float32), _CODES)


def _suspect(column: Floats, j: int, sign: int) -> _Suspect | None:
    """The longest run of codes at one end of a column that lies apart from its other values."""
    values = np.sort(sign * column[~np.isnan(column)])
    levels = np.unique(values)[::-1]
    run = int(np.argmin(np.append(_are_codes(sign * levels) & (levels > 0), False)))
    for codes in (levels[:size] for size in range(run, 0, -1)):
        others = values[values < codes[-1]]
        times = values.size - others.size
        others = others[~np.isin(sign * others.round(1), _USUAL)]
        if others.size >= _FEWEST_OTHERS and _are_apart(codes, others, sign):
            usual = sign * codes[0].round(1) in _USUAL
            far = codes[0] - others[-1] > _FAR_ABOVE * np.ptp(others)
            stark = times > 1 or far or (usual and sign < 0)
            return _Suspect(j, (sign * codes).round(1), bool(stark))
    return None


def _are_apart(codes: Floats, others: Floats, sign: int) -> bool:
    """The codes decrease and the others increase. Negative codes come with all signs changed."""
    gap, spread = codes[-1] - others[-1], np.ptp(others)
    only_negatives = sign < 0 and others[-1] <= 0
    if sign < 0 and codes.size == 1 and _is_logarithm(-others, -codes[0]):
        return False
    usual = np.isin(sign * codes.round(1), _USUAL)
    if usual[-1] and (gap > spread or only_negatives):
        return True
    # Had the data gone on across the gap, it would hold about as many values as lie beside it.
    beside = np.count_nonzero(others > others[-1] - (gap - 1))
    if beside < _TELLING or np.unique(others).size <= 2:  # −1, 1, 2 may be any coding.
        return False
    symmetric = -others[0] <= codes[0]
    return bool(not symmetric if only_negatives else gap * min(codes.size, 2) > spread)


def _is_logarithm(values: Floats, floor: float) -> bool:
    """Whether they may be log(x + c), whose zeros gave the `floor`.

    −9 is so usual a code that they must then also be logarithms of proportions or of counts.
    """
    if not (values % 1).any() or max(values.max(), -floor) > _LARGEST_LOGARITHM:
        return False
    counts = 10**values
    return floor not in _USUAL or values.max() <= 0 or np.allclose(counts, counts.round(), 1e-3, 0)


def _are_floors(values: Matrix, suspects: list[_Suspect]) -> bool:
    """Whether several predictors have −9 among unrounded values, and as often as zeros occur."""
    if len(suspects) < 2 or any(each.codes.tolist() != [-9] for each in suspects):
        return False
    block = values[:, np.array([each.column for each in suspects[:_TELLING]])]
    return bool(
        np.mean(block == -9) > _MANY_ZEROS and np.mean(block != block.round(6)) > _MANY_ZEROS
    )


def _report(
    found: Variables, first: Floats, rows: Ints, suspects: list[_Suspect], log: Log | None
) -> None:
    """Raise an error, unless there is a `log` for a notice."""
    names, table = list(found.columns), found.table
    columns = list(dict.fromkeys(names[each.column] for each in suspects))
    distinct = np.unique(np.concatenate([each.codes for each in suspects]))
    codes = as_labels(distinct[np.argsort(np.abs(distinct), kind="stable")])
    value = as_labels(suspects[0].codes)[0]
    if log:
        log.notice(
            "possible_missing_code", source=table.label, value=value, columns=columns, codes=codes
        )
        return
    row = rows[np.isclose(first, suspects[0].codes[0]).argmax()]
    raise ambiguous(
        f"{table.place(row, found.columns[columns[0]])}: {value} lies apart from the other values "
        f"of {listing(columns)}.",
        {"it marks a missing value": as_typed("--na", codes), "it is data": "--keep-extremes"},
    )


def check_covariate_codes(column: SheetColumn, name: str, log: Log) -> None:
    check_codes(column.as_variable(name), column.values[:, None], column.rows, log)
