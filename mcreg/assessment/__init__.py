"""From what the estimators found to the statistics, the tables and the notices of a result."""
