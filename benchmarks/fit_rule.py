"""Fit the weights of the rule that chooses k.

python -m benchmarks.fit_rule FOLDER [--write]

`benchmarks/cases.py` describes the folder. The weights are printed, and `--write` puts them into
the package. They steer which large k are tried, so run it twice after a big change.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from gpukselect.criteria.options import Options
from gpukselect.criteria.stability import adjusted_rands
from gpukselect.decision import rule, weights
from gpukselect.decision.measurements import measurements
from gpukselect.decision.ranges import explore, weigh
from gpukselect.decision.segments import segmentations, shape
from gpukselect.kmeans.dataset import Dataset
from gpukselect.partitions.opening import open_rows

from .cases import Case, generated_cases, public_cases, real_cases, subsets, thinned

PARTS = {"real": 0.2, "subset": 0.35, "public": 0.15, "generated": 0.3}  # shares of the likelihood
TOLERANCE = 0.06  # a loss of quality that makes a k of a real case e times less right
RIDGE = 2e-4
MISLABELLED = 1e-3  # bounds the pull of a case that no weights get right


@dataclass(frozen=True)
class Example:
    case: Case  # without its rows
    measured: dict[str, np.ndarray]
    rightness: np.ndarray  # of each measured k, from 0 to 1
    shape: dict[str, float] | None  # of a cloud that has segments


def training_cases(folder):
    real, public = list(real_cases(folder)), list(public_cases(folder))
    return [*real, *subsets(real, 14, 0), *public, *thinned(public), *generated_cases(40, 1)]


def examples_from(cases):
    with ProcessPoolExecutor() as pool:
        return list(filter(None, pool.map(_example, cases, chunksize=8)))


def _example(case):
    """None where there is nothing to learn: k-means cannot recover the groups, or has no choice."""
    options, rng = Options.checked(case.ks, None, case.metric, False, "auto", 10), _rng(case)
    with open_rows(case.X, centers=1, backend="numpy", n_jobs=1) as opened:
        data = Dataset.read(opened.parts, None, rng).viewed(spherical=options.spherical)
        sample, sample_fits = explore(data, options, rng)
        sample_fits, support = weigh(sample_fits, options)
        evidence = support.evidence
        if support.points or not evidence.splits:
            return None
        counts = np.array([split.groups for split in evidence.splits.values()])
        rightness, form = np.isin(counts, case.right_k).astype(float), None
        if not case.has_groups:
            form = shape(evidence, found) if (found := segmentations(evidence)) else None
        elif case.classes is not None:
            labels = sample_fits.labels(sample_fits.fits[k] for k in evidence.splits)
            rightness = _rightness(
                case, counts, _agreements(case.classes[sample.positions], labels)
            )
    if case.has_groups and not rightness.any():
        return None
    return Example(replace(case, X=None), measurements(evidence), rightness, form)


def _rng(case):
    return np.random.default_rng(list(case.name.encode()))


def _agreements(classes, labelings):
    known = classes >= 0
    classes, ones = classes[known].astype(np.int32), np.ones(known.sum())
    return np.array(
        [adjusted_rands(np.array([classes, row[known]], np.int32), ones)[0, 1] for row in labelings]
    )


def _rightness(case, counts, agreements):
    """Generated groups have one right count. Real classes have any k that agrees with them well."""
    true, best = len(np.unique(case.classes[case.classes >= 0])), agreements.max()
    at_true = agreements[np.abs(counts - true).argmin()]
    if case.right_k:
        return (counts == true) * float(at_true >= max(0.7, best - 0.05))
    recovered = case.part == "real" or (best >= 0.55 and at_true >= 0.75 * best)
    return np.exp((agreements / max(best, 1e-9) - 1) / TOLERANCE) * recovered


def fit(examples):
    """The three sets of weights, by maximum likelihood."""
    shares = _shares(examples)
    grouped = np.array([example.case.has_groups for example in examples])
    count = _fit_count([e for e in examples if e.case.has_groups], shares[grouped])

    favoured = (rule.softmax(rule.score(example.measured, count)) for example in examples)
    table = [rule.expected(e.measured, p) for e, p in zip(examples, favoured, strict=True)]
    groups = _fit_logistic(table, grouped, shares, weights.GROUPS)

    # Many generated clouds are round in all but name, so those that are known to be count double.
    clouds = [example for example in examples if example.shape]
    is_round = np.array([example.case.source == "round_cloud" for example in clouds])
    balanced = np.where(is_round, 2 / is_round.sum(), 1 / (~is_round).sum()) / 3
    rounds = _fit_logistic([e.shape for e in clouds], is_round, balanced, weights.ROUND)
    return {"COUNT": count, "GROUPS": groups, "ROUND": rounds}


def _shares(examples):
    """Within a part, a real source counts by the root of its number of cases."""
    cases = pd.DataFrame({"part": e.case.part, "source": e.case.source} for e in examples)
    shares = cases.groupby(["part", "source"])["part"].transform("size") ** -0.5
    shares[cases["part"] == "generated"] = 1
    return (
        shares / shares.groupby(cases["part"]).transform("sum") * cases["part"].map(PARTS)
    ).values


def _fit_count(examples, shares):
    """A conditional logit, whose likelihood is the chance that it gives to the right k."""
    names, most = list(weights.COUNT), max(len(example.rightness) for example in examples)
    X, right = np.zeros((len(examples), most, len(names))), np.full((len(examples), most), np.nan)
    for at, example in enumerate(examples):
        X[at, : len(example.rightness)] = np.transpose([example.measured[name] for name in names])
        right[at, : len(example.rightness)] = example.rightness
    present, right = ~np.isnan(right), np.nan_to_num(right)
    spreads = X[present].std(axis=0)
    X /= spreads

    def loss(found):
        chances = softmax(np.where(present, X @ found, -np.inf), axis=1)
        hits = (chances * right).sum(axis=1, keepdims=True)
        slopes = chances * (hits - right) * shares[:, None] / (hits + MISLABELLED)
        value = -shares @ np.log(hits[:, 0] + MISLABELLED) + RIDGE * found @ found
        return value, np.tensordot(slopes, X, 2) + 2 * RIDGE * found

    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x / spreads
    return dict(zip(names, found.round(2).tolist(), strict=True))


def _fit_logistic(rows, outcomes, shares, current):
    table = pd.DataFrame(rows)[[name for name in current if name != "constant"]]
    model = LogisticRegression(C=3000, max_iter=1000).fit(table, outcomes, shares)
    found = np.append(model.intercept_, model.coef_).round(2).tolist()
    return dict(zip(["constant", *table.columns], found, strict=True))


def write(fitted):
    """Replace the body of each dict in the package's weights, keeping the comments."""
    path = Path(weights.__file__)
    text = path.read_text(encoding="utf-8")
    for name, found in fitted.items():
        before, rest = text.split(f"{name} = {{")
        lines = "".join(
            f'    "{measurement}": {weight},\n' for measurement, weight in found.items()
        )
        text = f"{before}{name} = {{\n{lines}{rest[rest.index('}') :]}"
    path.write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="put the weights into the package")
    arguments = parser.parse_args()
    fitted = fit(examples_from(training_cases(arguments.folder)))
    for name, found in fitted.items():
        print(name, found)
    if arguments.write:
        write(fitted)


if __name__ == "__main__":
    main()
