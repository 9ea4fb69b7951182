"""The integration, against closed forms, brute force, finer grids and its own symmetries."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from mptstan import whole_report
from mptstan.errors import DataError, SpecificationError
from mptstan.whole_report import HierarchicalObserver, MixtureObserver
from tests.whole_report.cases import gap, text_log_evidence, von_mises

SIX = [-2, -1.5, -1, -0.5, 1.5, 2]
ANGLES = st.floats(-3.14, 3.14)
OBSERVERS = st.builds(
    lambda kind, kappa, estimate: kind(kappa, estimate=estimate),
    st.sampled_from([HierarchicalObserver, MixtureObserver]),
    st.sampled_from([1, 5, 20, 100]),
    st.sampled_from(["mean", "mean", "mode"]),
)


def random_observations(seed, size, trials=1):
    return np.random.default_rng(seed).uniform(-np.pi, np.pi, (trials, size))


def test_the_hierarchical_reference_case():
    found = HierarchicalObserver(5).infer([-2, -1.5, 1])
    assert found.items[0] == pytest.approx([-1.82825, -1.43894, 0.70435], abs=1e-4)
    rest = [*found.ensemble_mean, *found.ensemble_kappa, *found.log_evidence]
    assert rest == pytest.approx([-1.24669, 7.15529, -9.39091], abs=1e-4)
    modes = HierarchicalObserver(5, estimate="mode").infer([-2, -1.5, 1]).items[0]
    assert modes == pytest.approx([-1.859, -1.422, 0.890], abs=0.01)


def test_the_mixtures_reference_cases():
    found = MixtureObserver(5).infer(SIX)
    expected = [-1.81912, -1.43091, -1.06602, -0.66894, 1.55369, 1.93094]
    assert found.items[0] == pytest.approx(expected, abs=1e-4)
    assert found.log_evidence[0] == pytest.approx(-11.37946, abs=1e-4)
    expected = [-1.92858, -1.47025, -1.02089, -0.56171, 1.50030, 1.98107]
    assert MixtureObserver(5, prior="text_rate").infer(SIX).items[0] == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(("prior", "power"), [("text_rate", -1), ("text_scale", 1)])
def test_the_texts_evidence_is_the_sum_over_all_partitions(prior, power):
    expected = text_log_evidence(SIX, 5, power, np.arange(-30, 21, 0.25), np.arange(-16, 4, 0.25))
    assert MixtureObserver(5, prior=prior).infer(SIX).log_evidence[0] == pytest.approx(
        expected, abs=1e-6
    )


def test_the_reference_evidence_of_the_texts_prior_is_that_of_a_prior_cut_short():
    """Its -11.43924 comes out if beta stops at exp(-8). The whole prior gives 0.00013 less."""
    cut = text_log_evidence(SIX, 5, -1, np.arange(-10, 10.1, 0.5), np.arange(-8, 3.1, 0.5))
    assert cut == pytest.approx(-11.43924, abs=1e-5)


def test_two_items_against_quadrature_over_their_own_values():
    """Integrating mu out first leaves I0(kappa * |exp(i a) + exp(i b)|): no step is shared."""
    x, theta = [0.3, 1.4], np.linspace(-np.pi, np.pi, 400, endpoint=False)

    def prior(kappa):
        apart = theta - theta[0]
        return (
            von_mises(0, kappa) ** 2
            / von_mises(0, 2 * kappa * np.abs(np.cos(apart / 2)))
            * (np.exp(2 * kappa * (np.abs(np.cos(apart / 2)) - 1)) / (2 * np.pi * 100))
        )

    by_distance = integrate.quad_vec(prior, 0, 100, epsabs=1e-13)[0]
    joint = by_distance[np.abs(np.subtract.outer(range(400), range(400)))]
    joint *= np.outer(*(von_mises(theta - own, 4) for own in x))
    step, observer = 2 * np.pi / 400, HierarchicalObserver(4)
    marginals = np.array([joint.sum(axis=1), joint.sum(axis=0)]) / joint.sum() / step
    found = observer.infer(x)
    assert found.log_evidence[0] == pytest.approx(np.log(joint.sum() * step**2), abs=1e-6)
    assert found.items[0] == pytest.approx(np.angle(marginals @ np.exp(1j * theta)), abs=1e-6)
    np.testing.assert_allclose(observer.density(x, theta)[0], marginals, rtol=1e-4)


def test_the_thin_tail_of_the_ensembles_concentration_against_adaptive_quadrature():
    x, theta = [2.2, 2.7, -1.6, 2.3, -0.6, 2.5], np.linspace(-np.pi, np.pi, 256, endpoint=False)
    seen = von_mises(theta[:, None] - x, 5)

    def moments(kappa):
        by_mu = (von_mises(theta[:, None] - theta, kappa) @ seen).prod(axis=1)
        return by_mu.sum() * np.array([1, kappa])

    mass, moment = integrate.quad_vec(moments, 0, 100)[0]
    found = HierarchicalObserver(5).infer(x).ensemble_kappa[0]
    assert found == pytest.approx(moment / mass, rel=1e-5)


@pytest.mark.parametrize("prior", ["published", "text_rate", "text_scale"])
def test_the_mixture_against_importance_sampling_of_its_prior(prior):
    rng, x, n = np.random.default_rng(1), np.array([-0.4, 0.5, 2.2]), 400_000
    beta = rng.gamma(10, size=(n, 3)) if prior == "published" else rng.exponential(size=(n, 1))
    kappa = rng.exponential(size=(n, 3)) * (1 / beta if prior == "text_rate" else beta)
    weights = rng.dirichlet([1 if prior == "published" else 1 / 3] * 3, n)
    own = (rng.random((n, 3, 1)) > weights.cumsum(axis=1)[:, None, :2]).sum(axis=2)
    mu = np.take_along_axis(rng.uniform(-np.pi, np.pi, (n, 3)), own, axis=1)
    theta = rng.vonmises(mu, np.take_along_axis(kappa, own, axis=1))
    likelihood = von_mises(x - theta, 2).prod(axis=1)
    share = likelihood / likelihood.sum()
    found = MixtureObserver(2, prior=prior).infer(x)

    def error(values):
        """In standard errors, for values whose posterior mean should be zero."""
        return np.abs(share @ values) / np.sqrt(share**2 @ (values - share @ values) ** 2)

    assert error(np.sin(theta - found.items)).max() < 4
    assert error(np.sin(mu - found.invariant_mean)).max() < 4
    assert error(1 + (np.diff(np.sort(own)) > 0).sum(axis=1) - found.occupied) < 4
    assert abs(likelihood.mean() - np.exp(found.log_evidence)) < 4 * likelihood.std() / n**0.5


@given(OBSERVERS, ANGLES)
def test_a_single_item_is_left_where_it_was_seen(observer, x):
    found = observer.infer([x])
    assert gap(found.items, x).max() < 1e-6
    assert found.log_evidence[0] == pytest.approx(-np.log(2 * np.pi), abs=1e-6)


@given(OBSERVERS, st.integers(0, 999), st.integers(2, 6), ANGLES)
def test_rotating_a_display_rotates_the_estimates(observer, seed, size, turn):
    x = random_observations(seed, size)
    before, after = observer.infer(x), observer.infer(x + turn)
    assert gap(after.items, before.items + turn).max() < (
        1e-6 if observer.estimate == "mean" else 1e-4
    )
    assert after.log_evidence == pytest.approx(before.log_evidence, abs=1e-6)
    name = "ensemble_mean" if observer.name == "hierarchical" else "invariant_mean"
    assert gap(getattr(after, name), getattr(before, name) + turn).max() < 1e-5


@given(
    OBSERVERS, st.integers(0, 999), st.integers(2, 6).flatmap(lambda n: st.permutations(range(n)))
)
def test_permuting_the_items_permutes_the_estimates(observer, seed, order):
    x = random_observations(seed, len(order))
    before, after = vars(observer.infer(x)), vars(observer.infer(x[:, order]))
    for name, values in before.items():
        expected = values[:, order] if values.ndim == 2 else values
        np.testing.assert_allclose(after[name], expected, atol=1e-6, err_msg=name)


def hard_displays(size):
    """Random ones, a tight cluster, and a tight cluster with one outlier."""
    cluster = np.linspace(0.95, 1.05, size)
    return np.vstack([random_observations(size, size, 2), cluster, [*cluster[1:], -2.4]])


@pytest.mark.parametrize("kappa_obs", [1, 5, 20, 100])
@pytest.mark.parametrize(
    ("kind", "options", "size"),
    [
        *((HierarchicalObserver, {}, size) for size in [2, 3, 8, 20]),
        *((MixtureObserver, {}, size) for size in [2, 6, 8]),
        *((MixtureObserver, {"prior": prior}, 3) for prior in ["text_rate", "text_scale"]),
    ],
)
def test_a_much_finer_grid_changes_nothing(kind, options, size, kappa_obs):
    x, observer = hard_displays(size), kind(kappa_obs, **options)
    usual, fine = observer.infer(x), replace(observer, refine=3).infer(x)
    assert gap(usual.items, fine.items).max() < 1e-6
    assert usual.log_evidence == pytest.approx(fine.log_evidence, abs=1e-5)
    if kind is HierarchicalObserver:
        assert usual.ensemble_kappa == pytest.approx(fine.ensemble_kappa, rel=1e-5)
    else:
        # The rule searches 1,000 points, which lie 0.0063 apart.
        assert gap(usual.component_mean, fine.component_mean).max() < 0.007


@pytest.mark.parametrize("kappa_obs", [0.1, 1, 20, 200])
@pytest.mark.parametrize("kind", [HierarchicalObserver, MixtureObserver])
def test_densities_integrate_to_one_and_give_the_mean_and_the_mode(kind, kappa_obs):
    x, angles = hard_displays(5), np.linspace(-np.pi, np.pi, 20_000, endpoint=False)
    density = kind(kappa_obs).density(x, angles)
    assert density.mean(axis=-1) * 2 * np.pi == pytest.approx(1, abs=1e-4)
    assert gap(np.angle(density @ np.exp(1j * angles)), kind(kappa_obs).infer(x).items).max() < 1e-4
    modes = kind(kappa_obs, estimate="mode").infer(x).items
    assert gap(angles[density.argmax(axis=-1)], modes).max() < 2 * np.pi / len(angles)


@pytest.mark.parametrize("kind", [HierarchicalObserver, MixtureObserver])
def test_batches_change_nothing_and_bound_the_memory(kind):
    x = random_observations(0, 3, 8000)
    tracemalloc.start()
    together = vars(kind(5).infer(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    for name, values in vars(kind(5).infer(x[-1])).items():
        np.testing.assert_allclose(together[name][-1:], values, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: MixtureObserver(5).infer(np.zeros(11)), SpecificationError, "limit of 10 items"),
        (lambda: HierarchicalObserver(5).infer(np.zeros(21)), SpecificationError, "limit of 20"),
        (lambda: MixtureObserver(0), SpecificationError, "from 0.1 to 200"),
        (lambda: MixtureObserver(np.nan), SpecificationError, "from 0.1 to 200"),
        (lambda: MixtureObserver(5, prior="text"), SpecificationError, "text_rate"),
        (lambda: HierarchicalObserver(5, estimate="median"), SpecificationError, "mode"),
        (lambda: MixtureObserver(5).infer([0, 90]), DataError, r"\[0, 1\] is 90.*radians"),
        (lambda: MixtureObserver(5).infer([0, np.nan]), DataError, "missing"),
        (lambda: MixtureObserver(5).infer([[0, 1], [2]]), DataError, "as many in each row"),
        (lambda: MixtureObserver(5).infer([]), DataError, "shape"),
        (lambda: whole_report.simulate(MixtureObserver(5), [0, 1]), SpecificationError, "task"),
        (lambda: whole_report.displays("discrete", 5, 9), SpecificationError, "8 values"),
    ],
)
def test_bad_requests_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
