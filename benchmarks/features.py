"""Seconds for each public feature: python -m benchmarks.features [PEOPLE ...].

The data are simulated from the prospective memory model, on which nothing was tuned. Programs are
compiled beforehand. A command's time is that of its whole process.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir

import pandas as pd

import mptstan
from mptstan import Hierarchical, Individual, Mixture, Regression, batch, plots
from mptstan.multiverse import multiverse
from mptstan.plots.style import Sheet
from mptstan.sampling.prepared import Prepared
from mptstan.stan.compile import executable
from mptstan.stan.progress import Progress
from mptstan.stan.toolchain import toolchain

MODEL = mptstan.models.prospective_memory()
FIRST, SECOND = MODEL.parameters[:2]
TRUTH = dict(zip(MODEL.parameters, [0.75, 0.7, 0.65, 0.8], strict=True))
POPULATION = mptstan.Population(TRUTH, 0.4)
FAMILIES = {
    "individual": Individual(),
    "hierarchical": Hierarchical(),
    "regression": Regression(f"{FIRST} ~ age"),
    "beta": Hierarchical(population="beta"),
    "truncated normal": Hierarchical(population="truncated_normal"),
    "two latent classes": Mixture(classes=2),
}


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "mptstan", *arguments], capture_output=True)
    assert done.returncode in {0, 3}, done.stderr


def features(people):
    """Yield each feature by name. Later ones use the fits that earlier ones have made."""
    table = mptstan.simulate(
        MODEL, POPULATION, 50, people=people, slopes={FIRST: {"age": 0.2}}, seed=1
    )
    table.to_csv("counts.csv")
    equal, fits = f"{FIRST} = {SECOND}", {}
    yield "read_data", lambda: mptstan.read_data(MODEL, "counts.csv")
    for name, family in FAMILIES.items():
        program = Prepared.of(MODEL, table, family, None, True).sampled
        executable(program, toolchain(Progress()), Progress())

        def sample(name=name, family=family):
            fits[name] = mptstan.sample(MODEL, table, family, seed=1, tree_as_data=True)
            print(name, fits[name].diagnostics, file=sys.stderr)

        yield f"sample, {name}", sample

    fit, pooled = fits["regression"], mptstan.fit_ml(MODEL, table)
    restricted = mptstan.fit_ml(MODEL.restrict(equal), table)
    calls = {
        "people": fit.people,
        "save": lambda: fit.save("fit.nc"),
        "load": lambda: mptstan.load("fit.nc"),
        "bayes_factor, a slope": lambda: fit.bayes_factor(f"beta[{FIRST}, age]"),
        "bayes_factor, an order": lambda: fit.bayes_factor(f"mean[{FIRST}] > mean[{SECOND}]"),
        "marginal_likelihood": fit.marginal_likelihood,
        "predict": lambda: fit.predict({"age": [-1, 1]}),
        "contrast": lambda: fit.contrast("age", [-1, 1]),
        "correlate": lambda: fits["hierarchical"].correlate(table, "age"),
        "prior_predictive": lambda: mptstan.prior_predictive(MODEL, table),
        "posterior_predictive": fit.posterior_predictive,
        "check_fit": fit.check_fit,
        "loo": fit.loo,
        "plots.people": lambda: plots.people(fit, ax=Sheet().subplots()).figure.savefig("x.png"),
        "report": lambda: fit.report("fit.html"),
        "multiverse, by maximum likelihood": lambda: multiverse(
            MODEL, table, versions=["pooled ML", "per-person ML", "population ML"], seed=1
        ),
        "fit_ml, pooled": lambda: repr(mptstan.fit_ml(MODEL, table)),
        "fit_ml, by person": lambda: repr(mptstan.fit_ml(MODEL, table, by="participant")),
        "compare": lambda: mptstan.compare(restricted, pooled),
        "select_models": lambda: mptstan.select_models({"a": pooled, "b": restricted}),
        "population_test": lambda: mptstan.population_test(MODEL, table, equal),
        "recover": lambda: mptstan.recover(MODEL, TRUTH, 50 * people),
        "power": lambda: mptstan.power(MODEL, equal, TRUTH, [50, 50 * people]),
        "population_power": lambda: mptstan.population_power(MODEL, equal, POPULATION, people, 50),
        "export": lambda: batch.export(MODEL, table, "exported"),
    }
    yield from calls.items()

    both = ["prospective_memory", "counts.csv"]
    with open("plan.toml", "w") as plan:  # noqa: PTH123
        plan.write(
            'models = "prospective_memory"\ndata = "counts.csv"\nsampler.tree_as_data = true'
        )
    for arguments in [
        ["--help"],
        ["check", *both],
        ["convert", *both, "counts.mdt"],
        ["stan", *both],
        ["ml", *both],
        ["fit", *both, "--tree-as-data", "--seed=1", "--out=out"],
        ["report", "out"],
        *(["batch", verb, "plan.toml"] for verb in ["run", "status", "collect"]),
    ]:
        name = " ".join(arguments[: 1 + (arguments[0] == "batch")])
        yield f"`mptstan {name}`", lambda arguments=arguments: command(*arguments)


def seconds(people):
    found = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, call in features(people):
            start = time.perf_counter()
            call()
            found[name] = time.perf_counter() - start
            print(f"{people} people, {name}: {found[name]:.2f}", file=sys.stderr, flush=True)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes = list(map(int, sys.argv[1:])) or [35, 350]
    print(pd.DataFrame({n: seconds(n) for n in sizes}).round(2).to_string())
