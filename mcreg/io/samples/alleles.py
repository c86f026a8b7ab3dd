"""Finding a model's variants among new genotypes, which may be named and counted differently."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mcreg.data.schema import Schema
from mcreg.errors import InputError, count, listing
from mcreg.io.log import Log
from mcreg.io.variables import Variables
from mcreg.io.variants import Variant


def with_variants(schema: Schema, variants: list[Variant | None]) -> Schema:
    """The schema with the variants that its predictors count, if they all count one."""
    if not all(variants):
        return schema
    ids, positions, counted, other = map(list, zip(*filter(None, variants), strict=True))
    return replace(
        schema, counted_alleles=counted, other_alleles=other, variant_ids=ids,
        variant_positions=positions,
    )  # fmt: skip


def genome_map_of(found: Variables) -> pd.DataFrame | None:
    """The chromosome and the position of each variable, if PLINK's files give them."""
    if not all(each and each.position for each in found.variants):
        return None
    chromosomes, _, positions = zip(
        *(each.position.rpartition(":") for each in filter(None, found.variants)), strict=True
    )
    places = pd.to_numeric(np.array(positions), errors="coerce").astype(float)
    return pd.DataFrame({"chromosome": chromosomes, "position": places}, list(found.columns))


def match_variants(
    found: Variables, schema: Schema, used: set[str], log: Log
) -> tuple[Variables, set[str]]:
    """The columns under the model's names, and the names of those that count the other allele."""
    new = {name: each for name, each in zip(found.columns, found.variants, strict=True) if each}
    if not (new and schema.variant_ids):
        named_with_alleles = all(name in new and name != new[name].id for name in used)
        if schema.variant_ids or (new and not named_with_alleles):
            log.notice("unknown_alleles", source=None if new else found.table.label)
        return found, set()
    return _converted(found, new, schema, used, log)


def _converted(
    found: Variables, new: dict[str, Variant], schema: Schema, used: set[str], log: Log
) -> tuple[Variables, set[str]]:
    facts: list[Any] = [schema.variant_ids, schema.variant_positions]
    facts += [schema.counted_alleles, schema.other_alleles]
    by_key = defaultdict(list)
    for name, each in new.items():
        for key in each.keys:
            by_key[key].append(name)
    columns, flipped, unlike = {}, set(), {}
    model = dict(zip(schema.predictors, map(Variant, *facts), strict=True))
    alleles = Counter(pair for each in model.values() for pair in product(each.keys, each[2:]))
    for name, trained in model.items():
        rivals = [name] * (name in new) + [each for key in trained.keys for each in by_key[key]]
        own = {each: new[each] for each in rivals if not _is_sibling(new[each], trained, alleles)}
        if match := _match(name, trained, own):
            columns[name] = found.columns[match]
            flipped |= {name} if new[match].is_flipped(trained) else set()
        elif own and name in used:
            unlike[name] = next(iter(own.values())), trained
    _require_none(unlike, found.table.label)
    if flipped:
        log.notice("flipped_alleles", source=found.table.label, count=len(flipped))
    return Variables(found.table, columns), flipped


def _is_sibling(new: Variant, trained: Variant, alleles: Counter[tuple[str, str]]) -> bool:
    """Whether a lone allele, as in a .raw file, may be that of another variant of a split site."""
    guessed = new.counted != trained.counted and not (new.other and trained.other)
    own = new.counted in trained[2:]
    return guessed and any(alleles[key, new.counted] > own for key in new.keys)


def _match(name: str, trained: Variant, rivals: dict[str, Variant]) -> str | None:
    """Of the variants with its id or position, the only one with its alleles."""
    alike = [each for each in rivals if rivals[each].is_flipped(trained) is not None]
    same_id = [each for each in alike if rivals[each].id == trained.id]
    same_counted = [each for each in same_id if rivals[each].counted == trained.counted]
    narrowed = ([name] * (name in alike), same_id, same_counted, alike)
    return next((each[0] for each in narrowed if len(each) == 1), None)


def _require_none(unlike: dict[str, tuple[Variant, Variant]], label: str) -> None:
    for new, trained in unlike.values():
        here, there = ("/".join(filter(None, each[2:])) for each in (new, trained))
        raise InputError(
            f"{label} has other alleles for {count(len(unlike), 'variant')} that the model uses: "
            f"{listing(unlike)}. The first has {here} here and {there} in training. If they are "
            "on the other strand, mend them with `plink --flip`. To do without them, give "
            "--ignore with their names, and --impute mean."
        )
