"""Write the simulated family study of docs/genotypes.md into the working folder."""

import numpy as np
import pandas as pd
from bed_reader import to_bed

FAMILIES, SIBLINGS, NEW_FAMILIES = 250, 4, 50
CHROMOSOMES, BLOCKS, BLOCK_SIZE = 10, 10, 10  # blocks in a chromosome, and variants in a block
FST = 0.05
TRAITS = {"height": (170, 6), "bmi": (26, 3), "ldl": (3.4, 0.6), "hdl": (1.5, 0.25)}  # mean, scale
EFFECTS = [  # variant, trait, and the effect of one allele in units of the trait's scale
    (45, "height", 0.45),
    (312, "height", -0.4),
    (777, "height", 0.15),
    (128, "bmi", 0.45),
    (128, "hdl", -0.4),
    (563, "ldl", 0.6),
    (904, "ldl", -0.4),
    (236, "hdl", 0.5),
]

rng = np.random.default_rng(1)
n, blocks = FAMILIES * SIBLINGS, CHROMOSOMES * BLOCKS
p = blocks * BLOCK_SIZE
family = np.repeat(np.arange(FAMILIES), SIBLINGS)
population = np.arange(FAMILIES) % 2

# The two populations' allele frequencies follow the Balding-Nichols model.
ancestral, shape = rng.uniform(0.2, 0.5, blocks), (1 - FST) / FST
frequency = rng.beta(ancestral * shape, (1 - ancestral) * shape, (2, blocks))

# Each family has four parental haplotypes. Within a block, a variant copies its neighbour's allele
# with some probability, which gives linkage disequilibrium.
haplotypes = rng.random((FAMILIES, 4, blocks, BLOCK_SIZE)) < frequency[population, None, :, None]
linkage = rng.choice([0.5, 0.8, 0.98], blocks)
for j in range(1, BLOCK_SIZE):
    copied = rng.random((FAMILIES, 4, blocks)) < linkage
    haplotypes[..., j] = np.where(copied, haplotypes[..., j - 1], haplotypes[..., j])

# A child inherits each block from one haplotype of each parent.
genotypes = np.zeros((n, p))
for parent in (0, 2):
    inherited = parent + rng.integers(2, size=(n, blocks))
    genotypes += haplotypes[family[:, None], inherited, np.arange(blocks)].reshape(n, p)

male, batch = rng.integers(2, size=n), rng.integers(3, size=n)
noise = 0.5 * rng.normal(size=(FAMILIES, 4))[family] + 0.8 * rng.normal(size=(n, 4))
traits = pd.DataFrame(noise + np.outer(rng.normal(size=n), [0, 0.4, 0.3, -0.4]), columns=[*TRAITS])
traits["height"] += 2 * (male - 0.5) + 1.2 * (population[family] - 0.5)
traits["ldl"] += 0.4 * (batch - 1)
centred = genotypes - genotypes.mean(axis=0)
for variant, trait, effect in EFFECTS:
    traits[trait] += effect * centred[:, variant - 1]
mean, scale = np.transpose([*TRAITS.values()])
traits = (mean + scale * traits).round(2).mask(rng.random((n, 4)) < [0.02, 0.02, 0.15, 0.15])

ids = pd.Index([f"P{i + 1:04}" for i in range(n)], name="IID")
component = np.linalg.svd(centred / centred.std(axis=0), full_matrices=False)[0][:, 0]
samples = pd.DataFrame(
    {
        "sex": np.array(["F", "M"])[male],
        "batch": batch + 1,
        "family": [f"F{i + 1:03}" for i in family],
        "pc1": (component * np.sign(component[0])).round(4),
    },
    ids,
)
samples.to_csv("samples.csv")
pd.DataFrame(
    [(f"snp{j}", trait, round(effect * TRAITS[trait][1], 3)) for j, trait, effect in EFFECTS],
    columns=["predictor", "response", "effect"],
).to_csv("true_effects.csv", index=False)

genotypes[rng.random((n, p)) < 0.005] = np.nan
variants = {
    "sid": [f"snp{j + 1}" for j in range(p)],
    "chromosome": np.repeat(np.arange(CHROMOSOMES) + 1, p // CHROMOSOMES),
    "bp_position": np.tile(np.arange(p // CHROMOSOMES) + 1, CHROMOSOMES) * 10_000,
    "allele_1": ["A"] * p,
    "allele_2": ["G"] * p,
}
new = family >= FAMILIES - NEW_FAMILIES
for stem, table, rows in [("cohort", "traits", ~new), ("new", "new_traits", new)]:
    people = {"fid": samples.family[rows], "iid": ids[rows], "sex": 2 - male[rows]}
    to_bed(f"{stem}.bed", genotypes[rows], variants | people)
    traits.set_index(ids)[rows].to_csv(f"{table}.csv")
