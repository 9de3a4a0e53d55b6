"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {"bias": -7.3, "rare": 4.81, "focused": 1.88, "agrees": 1.69, "lesser": -1.2, "anywhere": 2.54}
WITH_MEANING = {
    "bias": -6.1,
    "rare": 3.56,
    "focused": 1.63,
    "agrees": 1.55,
    "lesser": -1.32,
    "anywhere": 2.49,
    "meaning": 1.7,
    "meaning_behind": -4.77,
}
IDEAS_BY_WORDS = {"bias": -6.64, "words": 1.13, "focused": 3.26, "tries": 7.6, "rare": 5.01, "alone": 1.2}
IDEAS = {
    "bias": -6.26,
    "words": 1.21,
    "meaning": 4.74,
    "meaning_behind": -1.36,
    "tries": 7.25,
    "rare": 3.45,
    "alone": 0.64,
}
