"""From aligned data to paths of fitted coefficients."""
