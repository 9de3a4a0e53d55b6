"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {
    "bias": -7.57,
    "rare": 5.09,
    "focused": 2.2,
    "agrees": 1.7,
    "unread": -1.06,
    "lesser": -1.2,
    "anywhere": 2.43,
}
WITH_MEANING = {
    "bias": -6.26,
    "rare": 4.05,
    "focused": 1.93,
    "agrees": 1.56,
    "unread": -1.17,
    "lesser": -1.42,
    "anywhere": 2.29,
    "meaning": 1.4,
    "meaning_behind": -4.91,
}
IDEAS_BY_WORDS = {"bias": -5.62, "words": 4.77, "focused": 3.49, "tries": 7.79}
IDEAS = {"bias": -4.91, "words": 3.07, "meaning": 5.01, "meaning_behind": -4.21, "tries": 6.79}
