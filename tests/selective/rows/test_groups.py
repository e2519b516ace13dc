import numpy as np
import pytest
from numpy.testing import assert_allclose

from ergode.core.errors import InputError
from ergode.selective import lasso_inference, sigle_test

UNIT, YEAR = np.divmod(np.arange(600), 20)


def panel(seed):
    rng = np.random.default_rng(seed)
    both = rng.normal(size=(600, 6)) + rng.normal(size=(30, 6))[UNIT] + rng.normal(size=(20, 6))[YEAR]
    return both[:, 1:], both[:, 0]


def test_shocks_that_a_panel_shares_make_no_false_findings():
    one_way, two_way = (
        np.concatenate([lasso_inference(*panel(s), cluster=UNIT, time=time).pvalue for s in range(100)])
        < 0.05
        for time in (None, YEAR)
    )
    assert two_way.mean() < 0.08 < 0.13 < one_way.mean()


def test_a_treatment_that_never_changes_keeps_its_standard_error():
    X, y = {"treated": UNIT % 2}, panel(0)[1] + 3 * (UNIT % 2)
    one_way, two_way = (lasso_inference(X, y, cluster=UNIT, time=time) for time in (None, YEAR))
    assert "stretches" in two_way.rows
    assert_allclose(two_way.confidence_interval(), one_way.confidence_interval(), 1e-5)
    with pytest.raises(InputError, match="randomize"):
        lasso_inference(X, y, cluster=UNIT, time=YEAR, split=0.5)


def test_a_few_unnamed_clusters_with_columns_of_their_own_make_no_false_findings():
    site, pvalues = np.arange(200) // 20, []
    for seed in range(80):
        rng = np.random.default_rng(seed)
        both = rng.normal(size=(10, 7))[site]
        pvalues += list(lasso_inference(both[:, 1:], both[:, 0] + rng.normal(size=200)).pvalue)
    assert np.mean(np.array(pvalues) < 0.05) < 0.1


def test_a_few_sorted_doses_are_no_clusters():
    dose = np.arange(120) // 15
    y = 0.2 * dose + np.random.default_rng(0).normal(size=120)
    assert lasso_inference({"dose": dose**1.5}, y).rows == "independent"


def test_the_joint_test_refuses_dependent_rows_unless_told():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(200, 4)).cumsum(0)
    X, y = walks[:, 1:], walks[:, 0] + rng.logistic(size=200) > walks[:, 0].mean()
    with pytest.raises(InputError, match="needs independent rows"):
        sigle_test(X, y)
    assert sigle_test(X, y, rng=0, n_resamples=19, errors="independent").names


def schools(seed, n_schools=30):
    rng = np.random.default_rng(seed)
    school, both = rng.permutation(600) % n_schools, rng.normal(size=(n_schools, 6))
    X = {f"x{j}": both[school, j] for j in range(1, 6)}
    return school, X, both[school, 0] + rng.normal(size=600)


def test_shuffled_schools_are_clusters_as_if_they_were_declared():
    for seed in range(5):
        school, X, y = schools(seed)
        X, y = X | {"School": [f"s{k}" for k in school]}, y + X["x1"]
        found, declared = lasso_inference(X, y), lasso_inference(X, y, cluster="School")
        assert found.rows == declared.rows == "30 clusters, by School"
        assert found.names == declared.names
        assert_allclose(found.pvalue, declared.pvalue, 1e-6)


def test_schools_within_which_every_column_varies_are_fixed_effects():
    school, X, y = schools(0)
    rng = np.random.default_rng(1)
    X = {name: x + rng.normal(size=600) for name, x in X.items()} | {"School": [f"s{k}" for k in school]}
    found, declared = (lasso_inference(X, y + X["x1"], covariates=given) for given in (None, "School"))
    assert (found.rows, declared.rows) == ("30 groups with fixed effects, by School", "independent")
    assert found.names == tuple(name for name in declared.names if "School" not in name) != ()
    assert_allclose(found.estimate, declared.estimate[: len(found.names)])


def test_schools_with_numbers_for_names_make_no_false_findings():
    results = [lasso_inference(X | {"School": school}, y) for school, X, y in map(schools, range(40))]
    assert all(result.rows.startswith("30 clusters") for result in results)
    assert sum((result.pvalue < 0.05).any() for result in results) <= 4


def test_a_measurement_or_a_factor_with_effects_makes_no_clusters():
    rng = np.random.default_rng(0)
    age, grade = rng.integers(18, 80, 2000), rng.integers(12, size=2000)
    X = {"age": age, "squared": age**2, "tenure": age + rng.normal(0, 5, 2000), "years": grade + 1}
    y = np.sin(age / 8) + np.sqrt(grade) + rng.normal(size=2000)
    assert lasso_inference(X | {"grade": [f"g{k}" for k in grade]}, y).rows == "independent"
