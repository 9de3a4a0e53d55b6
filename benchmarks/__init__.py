"""Measurements of speed and of search quality. Each takes its data folder as an argument."""
