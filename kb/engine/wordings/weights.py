"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {
    "bias": -7.59,
    "rare": 4.92,
    "focused": 2.35,
    "agrees": 1.64,
    "unread": -1.09,
    "lesser": -1.24,
    "anywhere": 2.59,
}
WITH_MEANING = {
    "bias": -6.26,
    "rare": 3.82,
    "focused": 2.13,
    "agrees": 1.5,
    "unread": -1.23,
    "lesser": -1.49,
    "anywhere": 2.48,
    "meaning": 1.34,
    "meaning_behind": -4.94,
}
IDEAS_BY_WORDS = {"bias": -5.7, "words": 4.61, "focused": 4.03, "tries": 8.55}
IDEAS = {"bias": -5.24, "words": 2.74, "meaning": 5.75, "meaning_behind": -3.74, "tries": 7.43}
