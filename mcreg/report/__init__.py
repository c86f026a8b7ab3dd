"""This package formats results, as summaries, plots and reports. It computes no statistic."""
