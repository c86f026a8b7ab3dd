"""Reading users' tables, aligning them, and storing results."""
