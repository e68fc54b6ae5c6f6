"""Every statement that `describe` makes is read back and checked against pandas."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer

from gpukselect import select_k
from gpukselect.result.wording import amounts, percent

from .samples import QUICK, customers, groups, readings, with_cells

MIDDLE = re.compile(
    r"(.+) is (high|low|late|early|(?:about )?[\d.,]+× the typical) "
    r"\((median|average) (?:about )?(\S+) vs (\S+) overall\)"
)
SHARE = re.compile(r"(.+?) is (.+) in (?:about )?([\d.]+)% of rows \(([\d.]+)% overall\)")
TOPICS = [["invoice", "refund"], ["password", "login"], ["parcel", "courier"]]


def fit(X, k=3, **options):
    return select_k(X, k, criteria=QUICK, n_init=2, **options)


def checked(described, table, labels, slack=0.0):
    """The kinds of statement that were made, each of which holds."""
    kinds, labels = set(), np.asarray(labels)
    for cluster, sentence in described.traits.items():
        for statement in sentence.removesuffix(".").split("; "):
            if match := MIDDLE.fullmatch(statement):
                kinds |= check_middle(table, labels == cluster, slack, *match.groups())
            elif match := SHARE.fullmatch(statement):
                kinds |= check_share(table, labels == cluster, slack, *match.groups())
            else:
                assert statement.startswith("No clustered column is"), statement
    return kinds


def check_middle(table, members, slack, column, how, word, *said):
    first, _, last = column.partition(" to ")
    values = table.loc[:, first:last].mean(axis=1) if last else table[column]
    own, overall = (v.agg(word.replace("average", "mean")) for v in (values[members], values))
    if how in ("late", "early"):
        assert said == (f"{own:%Y-%m-%d}", f"{overall:%Y-%m-%d}")
    else:
        figures = [float(text.replace(",", "")) for text in said]
        assert figures == pytest.approx([own, overall], rel=0.005 + slack, abs=slack)
    assert (own > overall) == (how not in ("low", "early"))
    if multiple := re.search(r"([\d.]+)×", how):
        assert float(multiple[1]) == pytest.approx(own / overall, rel=0.05 + slack)
    return {word, "multiple" if multiple else how}


def check_share(table, members, slack, column, what, *said):
    values = table[column]
    tests = {"0": values.eq, "1": values.eq, "above 0": values.gt}
    if what in tests:
        has = tests[what](int(what[-1]))
    else:
        has = values.isna() if what == "blank" else values.eq(what == "true" or what)
    shares = [100 * has[members].mean(), 100 * has.mean()]
    assert list(map(float, said)) == pytest.approx(shares, abs=0.5001 + 100 * slack)
    return {what}


@pytest.fixture(scope="module")
def table():
    return customers()


@pytest.fixture(scope="module")
def found(table):
    return with_cells(fit(table.iloc[:, :3], [2, 3, 6], scale=True), table)


@pytest.fixture(scope="module")
def topics():
    """Embeddings, and their texts."""
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], [90, 60, 30])
    texts = [
        f"Please help with the {TOPICS[c][0]}{f' and {TOPICS[c][1]}' * (at % 2)}, "
        f"says Zed{at // 3} of team{c}@example.com on 555010{c}"
        for at, c in enumerate(kind)
    ]
    vectors = rng.normal(size=(3, 40))[kind] + rng.normal(0, 0.2, (180, 40))
    return fit(vectors, metric="cosine"), texts


def test_every_kind_of_statement_holds(found, table):
    kinds = set()
    for k in 2, 3, 6:
        described = found.describe(k)
        assert list(described) == ["share", "name", "traits", "stability"]
        assert described.name.is_unique
        shares = found.labels_for(k).value_counts(normalize=True).sort_index()
        np.testing.assert_allclose(described.share, shares)
        kinds |= checked(described, table, found.labels_for(k))
    numbered = table.assign(online=table.online * 1)
    for column in "months", "refunds", "plan", "online", "income", "joined":
        described = found.describe(3, by=numbered[column])
        kinds |= checked(described, numbered.assign(online=table.online), found.labels_for(3))
    assert kinds >= {"high", "low", "multiple", "late", "early", "median", "average"}
    assert kinds >= {"0", "above 0", "1", "true", "blank", "Gold"}


def test_names_say_what_marks_each_cluster(found):
    names = found.describe(3).name.str.lower()
    assert "high born" in names[0]
    assert "low born" in names[1]
    assert "high spend" in names[2]


def test_names_differ_by_more_than_their_order():
    X = pd.DataFrame(np.repeat([[1, 1], [5, 6], [7, 7], [20, 20]], [200, 40, 30, 20], axis=0))
    names = fit(X + np.random.default_rng(0).normal(0, 0.1, X.shape), 4).describe().name
    assert len({frozenset(name.lower().split(", ")) for name in names}) == 4
    assert names[3].startswith("Very high column ")


def test_a_clustered_category_and_a_described_one_are_both_named(table):
    result = fit(table, columns=["born", "plan"], exclude=["email"])
    assert "Gold" in checked(result.describe(), table, result.labels)
    result = fit(table.drop(columns="email"), columns=["born", "spend"])
    assert {"Gold", "0"} <= checked(result.describe(), table, result.labels)


def test_a_row_number_in_by_is_not_described():
    described = fit(groups()).describe(by=pd.DataFrame({"serial": range(180)}))
    assert "serial" not in described.traits.str.cat()


def test_what_chance_explains_and_what_is_personal_go_unsaid(found, table):
    for by in None, table, table.name, table.email, table.shoe:
        for k in 3, 6:
            assert not re.search("shoe|erson|urname|@|example", found.describe(k, by).to_csv())


def test_a_cluster_of_few_rows_has_no_figures():
    X = pd.DataFrame(np.vstack([groups(), [[7777, 5, 5]]]), columns=["pay", "b", "c"])
    result = fit(X, 4)
    for own in result, replace(result, sample=None, preview=None):
        assert own.describe().name[3] == "1 row with high pay"
        assert not re.search(r"7,?7\d\d", own.describe().traits.str.cat())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_array_is_described_in_its_own_units(table, dtype):
    X = table.iloc[:, :3].to_numpy(dtype)
    result = fit(X, scale=True)
    assert "0" in checked(result.describe(), pd.DataFrame(X).add_prefix("x"), result.labels)


def test_whole_weights_act_as_repeated_rows(table):
    weights = np.random.default_rng(0).integers(0, 5, len(table))
    result = fit(table.iloc[:, :3], scale=True, sample_weight=weights)
    repeated = np.repeat(np.arange(len(table)), weights)
    assert checked(result.describe(), table.iloc[repeated], result.labels.iloc[repeated])


def test_a_sample_gives_approximate_figures():
    table = customers(60_000)
    result = fit(table.iloc[:, :3], scale=True)
    described = result.describe(by=table[["plan", "spend"]])
    assert described.traits.str.contains("about").all()
    assert checked(described, table, result.labels, slack=0.03) >= {"Gold", "multiple"}


def test_without_rows_the_means_serve(found, table):
    described = replace(found, sample=None, preview=None).describe(3)
    assert checked(described, table, found.labels_for(3)) == {"average", "high", "low"}
    assert described.stability.isna().all()
    stored = replace(found, sample=None, descriptions={3: found.describe(3)})
    pd.testing.assert_frame_equal(stored.describe(3), found.describe(3))


def test_ordered_columns_are_described_by_their_stretches():
    X = readings()
    result = fit(X)
    assert checked(result.describe(), X, result.labels)
    for name, peak in zip(result.describe().name, ["19:00", "13:00", "02:00"], strict=True):
        first, last = re.search(r"[Hh]igh (\S+) to ([\d:]+)", name).groups()
        assert first < peak < last
    assert re.search(r"[Hh]igh x3\d to x4\d", fit(X.to_numpy()).describe().name[0])


def test_an_embeddings_columns_are_not_named(topics):
    result = topics[0]
    assert result.describe().name.tolist() == ["Cluster 0", "Cluster 1", "Cluster 2"]
    distances = np.linalg.norm(result.centers[:, None] - result.centers, axis=2)
    nearest = [f"It is most like cluster {at}." for at in distances.argsort()[:, 1]]
    assert result.describe().traits.tolist() == nearest


@pytest.mark.parametrize(
    "kind", [list, np.array, pd.Series, pl.Series, pa.array, pd.DataFrame, pl.DataFrame]
)
def test_words_name_each_topic(topics, kind):
    result, texts = topics
    described = result.describe(by=kind(texts))
    assert described.name.tolist() == [", ".join(words) for words in TOPICS]
    assert described.traits[0] == "Its most distinctive words are invoice, refund."


def test_repeated_sentences_are_words_and_repeated_names_are_categories(topics):
    result = topics[0]
    sentences = [f"Where is my {TOPICS[cluster][0]}?" for cluster in result.labels]
    assert result.describe(by=sentences).name.tolist() == [words[0] for words in TOPICS]
    towns = pd.Series(np.take(["New York", "Leeds", "Oslo"], result.labels), name="town")
    assert result.describe(by=towns).name[0] == "Mostly town = New York"


def test_terms_may_be_sparse(topics):
    result, texts = topics
    counter = CountVectorizer(vocabulary=["help", *np.ravel(TOPICS), "zed1"])
    matrix = counter.fit_transform(texts)
    frame = pd.DataFrame.sparse.from_spmatrix(matrix, columns=counter.get_feature_names_out())
    assert result.describe(by=frame).name.tolist() == [", ".join(words) for words in TOPICS]
    assert result.describe(by=sparse.coo_array(matrix)).name[0] == "term 1, term 2"


def test_long_texts_are_sampled(topics, monkeypatch):
    monkeypatch.setattr("gpukselect.result.terms.CHARACTERS", 9000)
    result, texts = topics
    assert result.describe(by=texts).name.str.split(",").str[0].tolist() == [t[0] for t in TOPICS]


def test_a_tables_own_prose_adds_words(topics):
    X = pd.DataFrame(np.repeat([0.0, 10, 20], [90, 60, 30]), columns=["wait"])
    traits = with_cells(fit(X), X.assign(ticket=topics[1])).describe().traits
    assert traits[2].endswith("; its most distinctive words are parcel, courier.")


def test_bad_arguments_are_named(found, table):
    with pytest.raises(ValueError, match="by has 5 rows, but the input had 900"):
        found.describe(by=table[:5])
    with pytest.raises(TypeError, match="one entry for each row"):
        found.describe(by="plan")
    with pytest.raises(ValueError, match="n must be"):
        found.examples(n=0)
    loaded = replace(found, sample=None)
    for call in loaded.examples, lambda: loaded.describe(by=table):
        with pytest.raises(ValueError, match="a loaded result holds none"):
            call()


def test_stability_is_hennigs_jaccard(monkeypatch):
    monkeypatch.setattr("gpukselect.result.jaccard.RESAMPLES", (100, 100))
    X, rng = groups(), np.random.default_rng(0)
    result, scores = fit(X, 4), []
    for seed in range(100):
        drawn = rng.integers(len(X), size=len(X))
        refit, rows = KMeans(4, n_init=3, random_state=seed).fit(X[drawn]), np.unique(drawn)
        both = pd.crosstab(result.labels[rows], refit.predict(X[rows])).to_numpy()
        scores.append((both / (both.sum(axis=0) + both.sum(axis=1)[:, None] - both)).max(axis=1))
    stability = result.describe().stability
    np.testing.assert_allclose(stability, np.mean(scores, axis=0), atol=0.07)
    assert (stability > 0.9).sum() == (stability < 0.75).sum() == 2  # One group is cut in two.
    assert replace(result).describe().stability.equals(stability)


def test_a_description_is_the_callers_own(found):
    described = found.describe()
    described["name"] = "changed"
    assert "changed" not in set(found.describe().name)


def test_examples_are_the_rows_nearest_to_each_centre():
    X = groups(5) * 1000
    result = fit(X)
    distances = np.linalg.norm(X - result.centers[result.labels], axis=1)
    rows = pd.DataFrame({"cluster": result.labels, "row": range(180), "distance": distances})
    expected = rows.sort_values(["cluster", "distance"]).groupby("cluster").head(4)
    np.testing.assert_allclose(result.examples(n=4), expected)
    assert list(result.examples()) == list(expected)
    assert len(result.examples(n=1000)) == 180


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1968.4, 1970.0], ["1968", "1970"]),
        ([1970.1, 1970.4], ["1970.1", "1970.4"]),
        ([58_138, 999.96, 0.12345, -0.0, np.nan], ["58,100", "1000", "0.123", "0", "-"]),
        ([1e6 + 100, 1e6 + 300], ["1,000,100", "1,000,300"]),
        ([1e9 + 1, 1e9 + 3], ["1,000,000,001", "1,000,000,003"]),
        ([3e-9, 1e20], ["3e-09", "1e+20"]),
    ],
)
def test_amounts(values, texts):
    assert amounts(values) == texts


def test_only_none_is_0_percent_and_only_all_is_100():
    texts = ["0%", "under 0.1%", "0.4%", "37%", "99.6%", "over 99.9%", "100%"]
    assert list(map(percent, [0, 1e-5, 0.004, 0.372, 0.996, 0.99999, 1])) == texts


def test_a_flags_blanks_are_left_out_and_a_duration_is_an_amount():
    result = select_k(np.random.default_rng(0).normal(np.repeat([[0], [10]], 300, axis=0)), 2)
    first = int(result.labels[0])
    renewed = pd.Series([np.nan] * 240 + [1] * 60 + [0] * 200 + [1] * 100, name="renewed")
    assert "is 1 in 100% of rows (44% overall)" in result.describe(by=renewed).traits[first]
    waits = pd.Series(pd.to_timedelta(np.repeat([2, 30], 300), "D"), name="wait")
    assert "wait (days) is low" in result.describe(by=waits).traits[first]
