"""What each feature adds to the log-odds of a match. Made by benchmarks.asked_fit."""

WORDS = {"bias": -7.56, "rare": 5.02, "focused": 1.94, "agrees": 1.73, "lesser": -1.15, "anywhere": 2.67}
WITH_MEANING = {
    "bias": -6.27,
    "rare": 3.78,
    "focused": 1.66,
    "agrees": 1.62,
    "lesser": -1.38,
    "anywhere": 2.6,
    "meaning": 1.53,
    "meaning_behind": -4.87,
}
IDEAS_BY_WORDS = {"bias": -5.59, "words": 4.79, "focused": 3.35, "tries": 8.08}
IDEAS = {"bias": -4.91, "words": 2.95, "meaning": 5.02, "meaning_behind": -4.08, "tries": 7.41}
