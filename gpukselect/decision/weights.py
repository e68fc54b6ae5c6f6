"""The fitted weights of the rule. `python -m benchmarks.fit_rule FOLDER --write` rewrites them."""

# Which k, if the rows fall into groups: the log odds of one k against another.
COUNT = {
    "leak": -15.73,
    "contact": -1.94,
    "valleys": 3.61,
    "depth": -2.73,
    "cuts": -2.36,
    "finer": -2.26,
    "elbow": 3.19,
    "balance": 1.17,
    "halves": -1.4,
}

# The log odds that they do, from the measurements at the k that COUNT favours.
GROUPS = {
    "constant": -0.47,
    "mixing": -6.72,
    "depth": 2.61,
    "cuts": -0.6,
    "rows": 0.44,
}

# If they do not, the log odds that the cloud is round, so that no split of it means anything.
ROUND = {
    "constant": 3.18,
    "reproducibility": -4.13,
    "narrowness": 1.96,
    "elongation": -1.94,
}
