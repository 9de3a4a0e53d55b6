"""What each feature adds to the log-odds of a match."""

DOUBTS = ("aside", "lesser", "rival", "undirected")
WORDS = {
    "bias": -6.16,
    "rare": 4.74,
    "covered": -1.6,
    "rarest": 1.92,
    "focused": 1.45,
    "anywhere": 1.56,
    "behind": -1.98,
    "missing": -1.35,
    "crowded": -0.36,
    "agrees": 1.8,
    "tunes": -0.97,
    "aside": -1.35,
    "opposes": -2.71,
    "lesser": -2.01,
    "undirected": -0.4,
    "rival": -0.38,
    "wider": -0.07,
    "narrower": -0.48,
}
WITH_MEANING = {
    "bias": -5.9,
    "rare": 3.95,
    "covered": -1.1,
    "rarest": 1.93,
    "focused": 1.2,
    "anywhere": 1.15,
    "behind": -1.1,
    "missing": -1.33,
    "crowded": -0.21,
    "agrees": 1.8,
    "tunes": -1.02,
    "aside": -1.17,
    "opposes": -2.7,
    "lesser": -2.11,
    "undirected": -0.33,
    "rival": -0.53,
    "wider": -0.08,
    "narrower": -0.37,
    "meaning": 1.58,
    "meaning_behind": -3.37,
}
IDEAS = {
    "bias": -6.89,
    "against": -0.6,
    "chance": 4.78,
    "chance_behind": 0.24,
    "meaning": 6.41,
    "meaning_behind": -2.79,
}
IDEAS_BY_WORDS = {"bias": -6.21, "against": 2.51, "chance": 10.1, "chance_behind": -0.83}
