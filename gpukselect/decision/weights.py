"""The fitted weights of the rule. `python -m benchmarks.fit_rule FOLDER --write` rewrites them."""

# Which k, if the rows fall into groups: the log odds of one k against another.
COUNT = {
    "leak": -16.3,
    "contact": -1.43,
    "valleys": 3.55,
    "depth": -2.6,
    "cuts": -2.33,
    "finer": -2.34,
    "elbow": 3.18,
    "balance": 1.21,
    "halves": -1.37,
}

# The log odds that they do, from the measurements at the k that COUNT favours.
GROUPS = {
    "constant": -0.24,
    "mixing": -6.86,
    "depth": 2.54,
    "cuts": -0.54,
    "rows": 0.4,
}

# If they do not, the log odds that the cloud is round, so that no split of it means anything.
ROUND = {
    "constant": 3.25,
    "reproducibility": -4.02,
    "narrowness": 1.81,
    "elongation": -1.85,
}
