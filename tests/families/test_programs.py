"""The generated Stan. After a change of a template, UPDATE_GOLDEN=1 rewrites the golden copies."""

import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from mptstan import Hierarchical, Individual, Mixture, Model, Regression, models, stan_code
from mptstan.priors import HalfNormal
from mptstan.sampling.prepared import Prepared
from mptstan.stan.identifiers import without_comments
from mptstan.stan.progress import Progress
from mptstan.stan.toolchain import toolchain

EXAMPLES = Path(__file__).parents[2] / "examples"
GOLDEN = Path(__file__).parent / "golden"
RECOGNITION = Model.read(EXAMPLES / "recognition.tree")
GUESSING = {"guessing": Model.read(EXAMPLES / "guessing.tree")}

PROGRAMS = {
    "individual": lambda: stan_code(models.pair_clustering(), Individual()),
    "hierarchical": lambda: stan_code(models.two_back(), Hierarchical()),
    "uncorrelated_as_data": lambda: stan_code(
        RECOGNITION, Hierarchical(correlated=False), tree_as_data=True
    ),
    "regression": lambda: stan_code(
        RECOGNITION,
        Regression("d ~ age + attention"),
        EXAMPLES / "simulated_recognition.csv",
        id="participant",
    ),
    "mixture": lambda: stan_code(RECOGNITION, Mixture(GUESSING)),
    "mixture_of_hierarchies": lambda: stan_code(
        RECOGNITION, Mixture(GUESSING, family=Hierarchical())
    ),
    "crossed": lambda: stan_code(
        RECOGNITION, Regression("d + g ~ x + (1 + x | participant) + (1 | item)")
    ),
    "conditions": lambda: stan_code(
        RECOGNITION, Hierarchical(population="truncated_normal", condition="face")
    ),
    "ordered_classes": lambda: stan_code(RECOGNITION.restrict("g < d"), Mixture(classes=2)),
}
OPTIONS = [
    Individual(),
    Hierarchical(by="group", shared="g"),
    Hierarchical(population="beta", by="group", shared="g"),
    Hierarchical(population="truncated_normal", condition="face"),
    Regression("d ~ x + (x | participant) + (x | item) + (1 | list)", by="group", shared="g"),
]


def stanc(program, folder, *options):
    (folder / "model.stan").write_text(program, encoding="utf-8")
    command = [toolchain(Progress()).cmdstan / "bin" / "stanc", *options, "model.stan"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def code(program):
    return [line for line in without_comments(program).splitlines() if line]


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_equal_their_golden_copies(name):
    path = GOLDEN / f"{name}.stan"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(PROGRAMS[name]())
    assert PROGRAMS[name]() == path.read_text()


@pytest.mark.stan
@pytest.mark.parametrize("name", PROGRAMS)
def test_stanc_has_nothing_to_warn_of_or_to_format(name, tmp_path):
    program = PROGRAMS[name]()
    compiled = stanc(program, tmp_path, "--O1")
    assert (compiled.returncode, compiled.stderr) == (0, "")
    bare = "\n".join(code(program))
    width = 100 if name in {"crossed", "conditions"} else 78  # Their names are longer.
    formatted = stanc(bare, tmp_path, "--auto-format", f"--max-line-length={width}")
    assert code(formatted.stdout) == code(program)


@pytest.mark.stan
@pytest.mark.parametrize("family", OPTIONS)
@pytest.mark.parametrize("as_data", [False, True])
def test_options_compose_into_valid_stan(family, as_data, tmp_path):
    for outer in [family, Mixture(GUESSING, family=family), Mixture(classes=2, family=family)]:
        program = stan_code(RECOGNITION.restrict("g < d"), outer, tree_as_data=as_data)
        compiled = stanc(program, tmp_path)
        assert (compiled.returncode, compiled.stderr) == (0, "")


@pytest.mark.stan
@pytest.mark.parametrize("name", models.BY_NAME)
@pytest.mark.parametrize("as_data", [False, True])
def test_peoples_variables_keep_stans_fast_memory_layout(name, as_data, tmp_path):
    model = models.BY_NAME[name]()
    regression = Regression(f"{model.parameters[0]} ~ x")
    for family in [Individual(), regression, Mixture({"x": model}, family=Hierarchical())]:
        program = stan_code(model, family, tree_as_data=as_data)
        compiled = stanc(program, tmp_path, "--O1", "--debug-mem-patterns")
        assert compiled.returncode == 0
        assert re.search(r"n_people.*: SoA", compiled.stdout)
        assert not re.findall(r".*n_people.*: AoS", compiled.stdout)


@pytest.mark.stan
@pytest.mark.parametrize("within", [Individual(), Hierarchical()])
def test_users_text_stays_in_comments(within, tmp_path):
    nasty = ["*/ reject(1); /*", "a\\", "x\u2028y = 1;", "target", "n_people", "counts__", "1st"]
    model = Model.parse(
        "\n".join(
            f"# {name}\n`{name}`.`{name}` = `{name}` [{name}]\n`{name}`.no = 1 - `{name}`"
            for name in nasty
            if "\u2028" not in name
        )
    )
    table = pd.DataFrame(dict.fromkeys(model.categories, (1, 2)))
    program = stan_code(model, Mixture({"\n".join(nasty): model}, family=within), table)
    assert "reject(" not in without_comments(program)
    compiled = stanc(program, tmp_path)
    assert (compiled.returncode, compiled.stderr) == (0, "")


def test_new_numbers_and_new_trees_as_data_need_no_new_program():
    narrow = Hierarchical(priors={"sigma[g]": HalfNormal(0.2)})
    assert code(stan_code(RECOGNITION, narrow)) == code(stan_code(RECOGNITION))
    quad, two_back = (stan_code(m, tree_as_data=True) for m in [models.quad(), models.two_back()])
    assert code(quad) == code(two_back)


def test_options_and_kinds_of_prior_share_one_program_for_each_population():
    ordered, single = RECOGNITION.restrict("g < d"), RECOGNITION.restrict("g = 0.5")
    probit = [
        (RECOGNITION, Hierarchical(correlated=False)),
        (RECOGNITION, Hierarchical(shared="g", priors={"mu[d]": "Cauchy(0, 1)"})),
        (ordered, Hierarchical(priors={"sigma": "Uniform(0, 2)"})),
        (single, Regression("d ~ x")),
        (RECOGNITION, Regression("d + g ~ x + (1 + x | participant)")),
    ]
    beta = [
        (RECOGNITION, Hierarchical(population="beta")),
        (ordered, Hierarchical(population="beta", by="group", shared="g")),
    ]
    for cases in [probit, beta]:
        assert len({tuple(code(stan_code(*case, tree_as_data=True))) for case in cases}) == 1


@pytest.mark.parametrize(
    ("rows", "formula", "compiles"),
    [(2499, "(1 | item)", False), (2500, "(1 | item)", True), (5000, "item", False)],
)
def test_only_a_large_crossed_job_compiles_its_tree(rows, formula, compiles):
    model = models.two_back()  # It has 20 branches.
    counts = pd.DataFrame(1, range(rows), model.categories)
    counts["person"], counts["item"] = divmod(counts.index, 10)
    prepared = Prepared.of(model, counts, Regression(f"alpha ~ {formula}"), "person")
    assert (prepared.sampled == prepared.readable) == compiles
