"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {"bias": -7.28, "rare": 4.81, "focused": 1.86, "agrees": 1.7, "lesser": -1.18, "anywhere": 2.51}
WITH_MEANING = {
    "bias": -6.03,
    "rare": 3.58,
    "focused": 1.61,
    "agrees": 1.56,
    "lesser": -1.4,
    "anywhere": 2.47,
    "meaning": 1.57,
    "meaning_behind": -4.91,
}
IDEAS_BY_WORDS = {"bias": -6.65, "words": 1.12, "focused": 3.22, "tries": 7.74, "rare": 5.01, "alone": 1.21}
IDEAS = {
    "bias": -6.33,
    "words": 1.19,
    "meaning": 4.81,
    "meaning_behind": -1.25,
    "tries": 7.4,
    "rare": 3.46,
    "alone": 0.66,
}
