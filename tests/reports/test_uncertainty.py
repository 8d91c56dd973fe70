import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from slr_bench.reports.stats.uncertainty import estimate, holm, paired_p, seeds_p

TRIALS = 1500


def estimate_each(hits, weight=1.0):
    """Scores of hits [trials, repeats, clips], as an array [trials, (value, low, high, clips)]."""
    group, repeat, clip = np.indices(hits.shape).reshape(3, -1)
    weight = np.broadcast_to(weight, hits.shape).ravel()
    return np.array(
        list(estimate(hits.ravel(), weight=weight, clip=clip, repeat=repeat, group=group).values())
    )


def coverage(scores, truth):
    return np.mean((scores[:, 1] <= truth) & (truth <= scores[:, 2]))


@pytest.mark.parametrize("clips", [1, 2, 7, 258, 5100])
def test_one_run_has_scipys_wilson_interval(clips):
    counts = [0, clips, *np.random.default_rng(clips).integers(0, clips + 1, 10)]
    hits = np.arange(clips) < np.array(counts)[:, None, None]
    for count, score in zip(counts, estimate_each(hits), strict=True):
        expected = stats.binomtest(count, clips).proportion_ci(method="wilson")
        assert score == pytest.approx([count / clips, *expected, clips], abs=1e-8)


def test_identical_seeds_do_not_narrow_the_interval():
    hits = np.random.default_rng(0).random((5, 1, 258)) < 0.6
    assert estimate_each(hits.repeat(3, axis=1)) == pytest.approx(estimate_each(hits))


@pytest.mark.parametrize("truth", [0.1, 0.65, 0.95])
def test_intervals_of_one_run_cover_the_truth(truth):
    hits = np.random.default_rng(0).random((TRIALS, 1, 258)) < truth
    assert 0.93 <= coverage(estimate_each(hits), truth) <= 0.97


def test_intervals_of_the_mean_per_class_cover_the_truth():
    rng = np.random.default_rng(0)
    sizes, accuracy = rng.integers(1, 6, 100), rng.beta(6, 3, 100)
    hits = rng.random((TRIALS, 1, sizes.sum())) < accuracy.repeat(sizes)
    assert 0.93 <= coverage(estimate_each(hits, 1 / sizes.repeat(sizes)), accuracy.mean()) <= 0.98


@pytest.mark.parametrize(
    ("seeds", "luck", "least"),
    [(2, 0.1, 0.93), (3, 0, 0.93), (3, 0.1, 0.93), (3, 0.3, 0.92), (5, 0.3, 0.93), (2, 0.3, 0.88)],
)
def test_intervals_over_seeds_cover_the_truth(seeds, luck, least):
    """Each clip has a difficulty and each seed its luck. Two seeds misjudge a luck of 0.3 (sd 8 points)."""
    rng = np.random.default_rng(0)
    skill = 0.5 + luck * rng.normal(size=(TRIALS, seeds, 1)) + rng.normal(size=(TRIALS, 1, 258))
    hits = skill + rng.normal(size=skill.shape) > 0
    assert least <= coverage(estimate_each(hits), ndtr(0.5 / np.sqrt(2 + luck**2))) <= 0.99


@pytest.mark.parametrize("splits", [5, 30])
def test_intervals_over_overlapping_splits_cover_the_truth(splits):
    rng = np.random.default_rng(0)
    group, repeat, _ = np.indices((500, splits, 120)).reshape(3, -1)
    clip = rng.random((500, splits, 600)).argsort()[..., :120].ravel()
    hits = 0.5 + rng.normal(size=(500, 600))[group, clip] + rng.normal(size=len(clip)) > 0
    scores = estimate(hits, weight=np.ones(len(clip)), clip=clip, repeat=repeat, group=group)
    assert 0.93 <= coverage(np.array(list(scores.values())), ndtr(0.5 / np.sqrt(2))) <= 0.99


@pytest.mark.parametrize("seed", range(30))
def test_two_runs_get_mcnemars_exact_test(seed):
    rng = np.random.default_rng(seed)
    wins, losses = rng.poisson(rng.choice([1, 10, 700]), 2)
    differences = np.repeat([1, -1, 0], [wins, losses, 50])
    assert paired_p(differences) == pytest.approx(mcnemar([[50, wins], [losses, 0]]).pvalue, abs=1e-10)


@pytest.mark.parametrize("seed", range(10))
def test_rows_of_several_seeds_get_scipys_exact_permutation_test(seed):
    differences = np.random.default_rng(seed).integers(-3, 7, 11)
    expected = stats.permutation_test([differences], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert paired_p(differences) == pytest.approx(expected.pvalue, abs=1e-10)


@pytest.mark.parametrize("sizes", [(2, 2), (1, 3), (3, 5)])
def test_seeds_get_scipys_t_test(sizes):
    first, second = map(np.random.default_rng(0).random, sizes)
    assert seeds_p(first, [second]) == pytest.approx([stats.ttest_ind(first, second).pvalue])


@pytest.mark.parametrize("seed", range(10))
def test_holm_equals_statsmodels(seed):
    p_values = (np.random.default_rng(seed).random(1 + 4 * seed) ** 4).round(3)
    assert holm(list(p_values), among=len(p_values)) == pytest.approx(
        multipletests(p_values, method="holm")[1]
    )
