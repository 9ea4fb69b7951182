"""Stan's log densities and gradients, built with the flags that users get, against SciPy's."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special, stats

from mptstan import Hierarchical, Individual, Mixture, Model, Regression
from mptstan.priors import LKJ, Beta, Cauchy, Dirichlet, Gamma, HalfStudentT, StudentT, Uniform
from mptstan.sampling.programs import prepare
from tests.families.densities import (
    Traits,
    aid,
    assert_same_density,
    log_likelihood,
    stan_density,
    summed_out,
    table_for,
)
from tests.random_trees import RandomModel, random_model

pytestmark = pytest.mark.stan

AWKWARD_NAMES = ("real", "theta", "λ", "x.1", "log")
AWKWARD = [random_model(seed, AWKWARD_NAMES, shape=(4, 3)) for seed in range(400)]
AWKWARD = [trees for trees in AWKWARD if all(name in trees.text for name in AWKWARD_NAMES)]


def random_trees(seed, least_parameters=1, **options):
    candidates = (random_model(1000 * seed + k, **options) for k in range(1000))
    return next(t for t in candidates if len(t.model.parameters) >= least_parameters)


def check_individual(trees, n_people, folder, as_data, seed):
    names, table = trees.model.parameters, table_for(trees, n_people, seed)
    family = Individual(priors={"theta": Beta(2, 1.5), names[0]: Beta(0.5, 3)})
    alpha, beta = np.array([(0.5, 3)] + [(2, 1.5)] * (len(names) - 1)).T

    def reference(reader):
        theta = special.expit(reader.real(n_people, len(names)))
        prior = stats.beta.logpdf(theta, alpha, beta).sum()
        return prior + log_likelihood(trees.probabilities, names, theta, table).sum()

    job = prepare(trees.model, table, family, None)
    assert_same_density(job, reference, folder, as_data=as_data, seed=seed)


@pytest.mark.parametrize("seed", range(20))
def test_individual_on_random_trees(seed, tmp_path):
    check_individual(random_trees(seed), 1 + seed % 5, tmp_path, True, seed)


def test_as_many_people_as_parameters_or_categories(tmp_path):
    paths = [("t", "x", (("a", True),)), ("t", "y", (("a", False),))]
    paths += [("u", "x", (("b", True),)), ("u", "y", (("b", False),))]
    paths += [("v", "x", (("c", True),)), ("v", "y", (("c", False),))]
    check_individual(RandomModel(tuple(paths)), 6, tmp_path, True, 0)
    check_individual(RandomModel(tuple(paths)), 3, tmp_path, True, 0)


def test_individual_spelled_out(tmp_path):
    check_individual(AWKWARD[0], 5, tmp_path, False, 0)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("correlated", [True, False])
def test_hierarchical_on_random_trees(seed, correlated, tmp_path):
    trees = random_trees(seed, 2 if correlated else 1)
    names, table = trees.model.parameters, table_for(trees, 2 + seed % 4, seed)
    family = Hierarchical(correlated=correlated, priors={"rho": LKJ(2.5)} if correlated else {})
    job = prepare(trees.model, table, family, None)
    numbers = aid(job)

    def reference(reader):
        population = Traits(reader, len(table), len(names), correlated=correlated, eta=2.5)
        traits, people = population.people(0, *numbers)
        counts = log_likelihood(trees.probabilities, names, special.ndtr(traits), table)
        return population.default_log_prior + people.sum() + counts.sum()

    assert_same_density(job, reference, tmp_path, as_data=True, seed=seed)


def test_hierarchical_spelled_out_with_every_kind_of_prior(tmp_path):
    trees = AWKWARD[1]
    names, table = trees.model.parameters, table_for(trees, 5, 1)
    priors = {
        "mu": StudentT(4, 0.3, 2),
        f"mu[{names[1]}]": Cauchy(-1, 0.5),
        f"sigma[{names[0]}]": Uniform(0.1, 2),
        f"sigma[{names[1]}]": Gamma(2, 3),
        f"sigma[{names[2]}]": HalfStudentT(3, 0.7),
        f"sigma[{names[3]}]": "Exponential(2)",
        f"sigma[{names[4]}]": "HalfCauchy(0.4)",
    }
    mu = [stats.t(4, 0.3, 2), stats.cauchy(-1, 0.5), *[stats.t(4, 0.3, 2)] * 3]
    sigma = [stats.uniform(0.1, 1.9), stats.gamma(2, scale=1 / 3), stats.t(3, 0, 0.7)]
    sigma += [stats.expon(scale=0.5), stats.halfcauchy(scale=0.4)]
    job = prepare(trees.model, table, Hierarchical(priors=priors), None)
    numbers = aid(job)

    def constrain(free):
        return np.r_[0.1 + 1.9 * special.expit(free[0]), np.exp(free[1:])]

    def reference(reader):
        population = Traits(reader, 5, 5, correlated=True, sigma=constrain)
        traits, people = population.people(0, *numbers)
        counts = log_likelihood(trees.probabilities, names, special.ndtr(traits), table)
        values = [*population.mu, *population.sigma]
        prior = sum(d.logpdf(x) for d, x in zip(mu + sigma, values, strict=True))
        return prior + population.log_lkj + people.sum() + counts.sum()

    assert_same_density(job, reference, tmp_path, as_data=False, seed=1)


@pytest.mark.parametrize(
    ("seed", "within", "as_data"),
    [(seed, within, True) for seed in range(8) for within in [False, True]] + [(2, True, False)],
)
def test_regression(seed, within, as_data, tmp_path):
    trees = random_trees(seed, 2) if as_data else AWKWARD[seed]
    names, rng = trees.model.parameters, np.random.default_rng(seed)
    person = np.array([0, 0, 1, 2, 2, 2, 3, 4, 5, 5]) if within else np.arange(6)
    age = rng.normal(40, 10, 6)
    level = np.array([0, 1, 2, 0, 1, 2, 1, 0, 2, 1])[: len(person)]
    table = table_for(trees, len(person), seed)
    table = table.assign(who=person, age=age[person], group=np.array(["p", "q", "r"])[level])
    family = Regression(f"`{names[0]}` ~ age * group", f"`{names[1]}` ~ age")
    job = prepare(trees.model, table, family, "who")
    numbers = aid(job)
    z, contrasts = stats.zscore(age, ddof=1)[person, None], -linalg.helmert(3).T[level]

    def reference(reader):
        population = Traits(reader, 6, len(names), correlated=True)
        beta = reader.real(6)
        shift = np.zeros((len(person), len(names)))
        shift[:, 0] = np.hstack([z, contrasts, z * contrasts]) @ beta[:5]
        shift[:, 1] = z[:, 0] * beta[5]
        average = pd.DataFrame(shift).groupby(person).mean().to_numpy()
        traits, people = population.people(average, *numbers)
        theta = special.ndtr((traits - average)[person] + shift)
        counts = log_likelihood(trees.probabilities, names, theta, table)
        prior = population.default_log_prior + stats.norm.logpdf(beta).sum()
        return prior + people.sum() + counts.sum()

    assert_same_density(job, reference, tmp_path, as_data=as_data, seed=seed)


def mixture_trees(seed, as_data, least_parameters):
    """Two models, of which the second lists its categories in another order."""
    if not as_data:
        return AWKWARD[3:5]
    first, second = (random_trees(2 * seed + k, least_parameters, shape=(3, 2)) for k in [0, 1])
    return first, RandomModel(second.paths[::-1])


FIXED = RandomModel(
    (
        ("t0", "c0", ((0.25, True),)),
        ("t0", "c1", ((0.5, True),)),
        ("t0", "c2", ((0.25, True),)),
        ("t1", "c0", ((0.5, True),)),
        ("t1", "c1", ((0.5, True),)),
    )
)


@pytest.mark.parametrize(("seed", "as_data"), [(seed, True) for seed in range(10)] + [(0, False)])
def test_mixture_of_individuals(seed, as_data, tmp_path):
    components = list(mixture_trees(seed, as_data, 1))
    if seed == 9:
        components[1] = FIXED
    table = table_for(components[0], 1 + seed % 4, seed)
    priors = {"weight": Dirichlet(2, 3), "theta": Beta(2, 1.5)}
    family = Mixture({"other": components[1].model}, priors=priors)
    job = prepare(components[0].model, table, family, None)
    shapes = [job.data()[f"pseudo_{k}"] for k in [1, 2]]

    def reference(reader):
        weight, own, pseudo = reader.simplex(2), [], []
        for trees, (alpha, beta) in zip(components, shapes, strict=True):
            names = trees.model.parameters
            theta = special.expit(reader.real(len(table), len(names)))
            counts = log_likelihood(trees.probabilities, names, theta, table)
            own.append(counts + stats.beta.logpdf(theta, 2, 1.5).sum(axis=1))
            pseudo.append(stats.beta.logpdf(theta, alpha, beta).sum(axis=1))
        return stats.dirichlet.logpdf(weight, [2, 3]) + summed_out(weight, own, pseudo)

    assert_same_density(job, reference, tmp_path, as_data=as_data, seed=seed)


@pytest.mark.parametrize("seed", range(10))
def test_mixture_of_hierarchies(seed, tmp_path):
    first = mixture_trees(seed, True, 2)[0]
    second = FIXED if seed == 9 else random_trees(seed, names=("a",), shape=(3, 2))
    table = table_for(first, 2 + seed % 4, seed)
    job = prepare(first.model, table, Mixture({"other": second.model}, family=Hierarchical()), None)
    numbers = [aid(job, f"_{k}") for k in [1, 2]]

    def reference(reader):
        weight, prior, own, pseudo = reader.simplex(2), 0, [], []
        for trees, aids in zip([first, second], numbers, strict=True):
            names = trees.model.parameters
            population = Traits(reader, len(table), len(names), correlated=True)
            traits, people = population.people(0, *aids)
            counts = log_likelihood(trees.probabilities, names, special.ndtr(traits), table)
            prior += population.default_log_prior
            own.append(people + counts)
            pseudo.append(stats.norm.logpdf(population.raw, 0, 1.2).sum(axis=1))
        return prior + summed_out(weight, own, pseudo)

    assert_same_density(job, reference, tmp_path, as_data=True, seed=seed)


@pytest.mark.parametrize(("family", "as_data"), [(Hierarchical(), True), (Individual(), True)])
def test_a_probability_of_zero_beside_a_count_of_zero_stays_finite(family, as_data, tmp_path):
    model = Model.parse("t.x = a * b\nt.y = a * (1 - b)\nt.z = 1 - a\nt.never = 0")
    table = pd.DataFrame({"x": [3, 4], "y": [1, 0], "z": [0, 0], "never": [0, 0]})
    job = prepare(model, table, family, None)
    point = np.zeros((1, len(job.start(np.random.default_rng(0)).variances)))
    point[0, 0] = 5000 if isinstance(family, Hierarchical) else 36
    values, gradients = stan_density(job, point, tmp_path, as_data=as_data)
    assert np.isfinite(values).all()
    assert np.isfinite(gradients).all()
