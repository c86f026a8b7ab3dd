"""Minimise loss plus penalty at one λ and one τ."""
