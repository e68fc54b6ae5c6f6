"""The fitted weights of the rule. `python -m benchmarks.fit_rule FOLDER --write` rewrites them."""

# Which k, if the rows fall into groups: the log odds of one k against another.
COUNT = {
    "leak": -15.15,
    "contact": -1.27,
    "valleys": 3.68,
    "depth": -2.43,
    "cuts": -2.13,
    "finer": -2.09,
    "elbow": 3.03,
    "balance": 1.08,
    "halves": -1.32,
}

# The log odds that they do, from the measurements at the k that COUNT favours.
GROUPS = {
    "constant": -2.24,
    "mixing": -4.74,
    "depth": 2.78,
    "cuts": -0.72,
    "rows": 0.77,
}

# If they do not, the log odds that the cloud is round, so that no split of it means anything.
ROUND = {
    "constant": 2.43,
    "lead": -2.56,
    "elongation": -1.61,
}
