"""Times Thermite beside plain baselines, at several sizes: python -m benchmarks.speed --text FOLDER"""
