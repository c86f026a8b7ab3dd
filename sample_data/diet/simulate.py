"""Writes a simulated diet study into the current folder: two recalls, and three blood markers."""

import numpy as np
import pandas as pd

N, REMEASURED = 1200, 600
NUTRIENTS, MARKERS = ["energy", "fibre", "folate", "vitC"], ["s_folate", "s_vitC", "crp"]
EFFECTS = np.array([[0, 0, 0], [0, 0, -0.4], [0.8, 0, 0], [0, 0.6, 0]])

generator = np.random.default_rng(1)
ids = pd.Index([f"p{number}" for number in range(1, N + 1)], name="id")
age = generator.integers(20, 80, N)
intake = generator.multivariate_normal([8, 3, 6, 4], 0.125 + 0.125 * np.eye(4), N)
recalls = intake + generator.multivariate_normal(np.zeros(4), 0.05 + 0.2 * np.eye(4), (2, N))
markers = intake @ EFFECTS + 0.01 * age[:, None] + generator.normal(0, 0.5, (N, 3))

pd.DataFrame(recalls[0], ids, NUTRIENTS).round(2).to_csv("day1.csv")
pd.DataFrame(recalls[1], ids, NUTRIENTS)[:REMEASURED].round(2).to_csv("day2.csv")
pd.DataFrame(markers, ids, MARKERS).round(2).to_csv("markers.csv")
pd.DataFrame({"age": age}, ids).to_csv("samples.csv")
