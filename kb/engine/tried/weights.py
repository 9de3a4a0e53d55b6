"""What each feature adds to the log-odds that a try is the idea."""

WORDS = {
    "bias": -5.0,
    "covered": 3.0,
    "focused": 1.0,
    "mutual": 2.0,
    "anywhere": 2.0,
    "aside": -2.0,
    "restated": -2.0,
    "rival": -1.0,
    "agrees": 1.0,
    "opposes": -6.0,
    "negated": -4.0,
    "lesser": -4.0,
}
WITH_MEANING = WORDS
