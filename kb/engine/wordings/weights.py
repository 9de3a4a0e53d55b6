"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {"bias": -6.9, "rare": 4.81, "focused": 1.88, "agrees": 1.69, "lesser": -1.2, "anywhere": 2.54}
WITH_MEANING = {
    "bias": -5.7,
    "rare": 3.56,
    "focused": 1.63,
    "agrees": 1.55,
    "lesser": -1.32,
    "anywhere": 2.49,
    "meaning": 1.7,
    "meaning_behind": -4.77,
}
IDEAS_BY_WORDS = {"bias": -6.67, "words": 1.09, "focused": 3.39, "tries": 6.81, "rare": 4.92, "alone": 1.22}
IDEAS = {
    "bias": -6.3,
    "words": 1.28,
    "meaning": 4.7,
    "meaning_behind": -1.34,
    "tries": 6.49,
    "rare": 3.39,
    "alone": 0.67,
}
