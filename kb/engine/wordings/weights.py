"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {
    "bias": -7.45,
    "rare": 4.76,
    "focused": 2.28,
    "agrees": 1.67,
    "unread": -1.09,
    "lesser": -1.19,
    "anywhere": 2.53,
}
WITH_MEANING = {
    "bias": -6.09,
    "rare": 3.67,
    "focused": 2.04,
    "agrees": 1.55,
    "unread": -1.23,
    "lesser": -1.37,
    "anywhere": 2.4,
    "meaning": 1.35,
    "meaning_behind": -5.11,
}
IDEAS_BY_WORDS = {"bias": -5.66, "words": 4.81, "focused": 3.64, "tries": 8.13}
IDEAS = {"bias": -4.87, "words": 3.06, "meaning": 4.98, "meaning_behind": -4.45, "tries": 7.55}
