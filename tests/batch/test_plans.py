"""Reading and checking plans, and the identity of their fits. Nothing here samples."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mptstan
from mptstan import Hierarchical, Individual, Mixture, Model, MPTError, Regression
from mptstan.batch import Data, Plan, Simulated, Slurm
from mptstan.batch.cases import MAX_FITS
from mptstan.batch.store import Store
from tests.batch.plans import HEADER, MODEL, POPULATION, TREE, command

GROUPS = "id,age,hit,miss,fa,cr\n1,young,9,1,2,8\n2,young,8,2,1,9\n3,old,6,4,3,7\n4,old,5,5,4,6\n"
GUESSING = "old.hit = p\nold.miss = 1 - p\nnew.fa = p\nnew.cr = 1 - p"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in [("m.tree", TREE), ("groups.csv", GROUPS), ("guessing.tree", GUESSING)]:
        (tmp_path / name).write_text(text)
    return tmp_path


def keys(plan):
    return plan.status().table["key"].tolist()


def read(folder, text):
    (folder / "plan.toml").write_text(text)
    return Plan.read(folder / "plan.toml")


def test_a_file_and_python_give_the_same_fits_from_any_folder(folder, monkeypatch):
    (folder / "g.restr").write_text("g = 0.5")
    in_python = Plan(
        MODEL,
        {
            "ages": Data("groups.csv", split="age"),
            "drawn": Simulated(
                mptstan.Population({"d": 0.6, "g": 0.4}, {"d": 0.5, "g": 1}, {("d", "g"): 0.3}),
                [5, 9],
                {"old": 10, "new": 20},
                replications=2,
            ),
        },
        "out",
        restrictions={"free": [], "even": "g = 1/2"},
        families={
            "a": Hierarchical(correlated=False),
            "b": Regression("d ~ age"),
            "c": Mixture({"guessing": Model.parse(GUESSING)}, family=Hierarchical()),
        },
        priors={"default": {}, "wide": {"sigma": mptstan.priors.HalfNormal(2)}},
        exclude=[{"family": "b", "prior": "wide"}],
        id="id",
        sampler={"chains": 2},
    )
    monkeypatch.chdir("/")
    in_file = read(
        folder,
        """
        models = "m.tree"
        id = "id"
        exclude = [{ family = "b", prior = "wide" }]
        sampler.chains = 2
        restrictions = { free = [], even = "g.restr" }
        priors = { default = {}, wide = { sigma = "HalfNormal(2)" } }
        [families]
        a = { correlated = false }
        b = { formulas = "d ~ age" }
        c = { components = { guessing = "guessing.tree" }, family = "hierarchical" }
        [data]
        ages = { file = "groups.csv", split = "age" }
        [data.drawn]
        mean = { d = 0.6, g = 0.4 }
        sigma = { d = 0.5, g = 1.0 }
        correlation = { "d, g" = 0.3 }
        people = [5, 9]
        trials = { old = 10, new = 20 }
        replications = 2
        """,
    )
    assert keys(in_file) == keys(in_python)
    assert len(set(keys(in_file))) == 2 * 5 * (2 + 4)
    assert in_file.folder == folder / "plan-results"


@given(st.permutations(["g = 0.5", "d = 0.5", "d = g"]), st.integers(1, 4))
def test_keys_depend_on_neither_order_nor_names_nor_the_other_fits(order, replications):
    def by_definition(restrictions, n):
        data = Simulated(POPULATION, 5, 10, replications=n)
        table = Plan(MODEL, data, "/nowhere", restrictions=restrictions).status().table
        texts = table["restriction"].map(restrictions)
        return set(zip(texts, table["replication"], table["key"], strict=True))

    every = by_definition({text: text for text in sorted(order)}, 4)
    assert by_definition({str(k): x for k, x in enumerate(order[:2])}, replications) <= every


def test_whatever_defines_a_fit_changes_its_key_and_nothing_else_does(folder):
    def key(model=MODEL, data="groups.csv", **options):
        return keys(Plan(model, data, "out", **options))[0]

    (folder / "other.csv").write_text(GROUPS.replace("9,1", "8,2"))
    different = [
        key(),
        key(MODEL.restrict("g < d")),
        key(data="other.csv"),
        key(data=pd.read_csv("groups.csv")),
        key(data=pd.read_csv("other.csv")),
        key(id="id"),
        key(families=Individual()),
        key(priors={"x": {"mu": "Normal(0, 2)"}}),
        key(sampler={"draws": 500}),
        key(seed=1),
    ]
    assert len(set(different)) == len(different)
    retyped = Model.parse("# A comment\n" + TREE.replace(" ", ""))
    same = [key(retyped), key(keep="summaries"), key(quantities="mu[d]"), key(slurm=Slurm(cores=2))]
    assert set(same) == {key()}


def test_a_change_in_one_group_or_file_leaves_the_others_alone(folder):
    (folder / "a [1]").mkdir()
    for name in ["x.csv", "y.csv", "~$x.csv"]:
        (folder / "a [1]" / name).write_text(f"{HEADER}{name[0]},1,2,3,4\n")
    plan = Plan(MODEL, {"ages": Data("groups.csv", split="age"), "files": "a [1]/*.csv"}, "out")
    before = plan.status().table
    assert before["subset"].dropna().tolist() == ["age=young", "age=old"]
    assert before["file"].dropna().tolist() == ["x.csv", "y.csv"]
    (folder / "groups.csv").write_text(GROUPS.replace("\n1,", "\n0,young,5,5,5,5\n1,"))
    (folder / "a [1]" / "y.csv").write_text(f"{HEADER}y,4,3,2,1\n")
    assert (plan.status().table["key"] == before["key"]).tolist() == [False, True, True, False]


def test_an_axis_takes_one_entrys_settings_without_a_name(folder):
    plan = read(
        folder,
        """
        models = { file = "m.tree", restrict = "g < d" }
        families = { population = "beta" }
        data = { file = "groups.csv", split = "age" }
        """,
    )
    model, data = MODEL.restrict("g < d"), Data("groups.csv", split="age")
    assert keys(plan) == keys(Plan(model, data, "out", families=Hierarchical(population="beta")))


def test_a_plan_sees_what_was_edited_after_it_was_made(folder):
    both = [Plan("m.tree", "groups.csv", "out"), read(folder, OBSERVED)]
    before = keys(both[0])
    (folder / "m.tree").write_text(TREE + "g = 0.5")
    assert keys(both[0]) == keys(both[1]) != before


def test_numpy_values_paths_and_mappings_do_as_well(folder):
    drawn = Simulated(POPULATION, np.array([5, 7]), 9, model="m.tree", replications=1)
    loose = Plan(MODEL, drawn, "out", sampler={"draws": np.int64(50)}, slurm={"time": 5})
    plain = Simulated(POPULATION, [5, 7], 9, replications=1)
    assert keys(loose) == keys(Plan(MODEL, plain, "out", sampler={"draws": 50}))


def test_a_pattern_passes_over_a_batchs_own_tables(folder):
    Store(folder / "out").create()
    (folder / "out" / "summary.csv").write_text("model,mean")
    assert Plan(MODEL, "**/*.csv", "out").status().table["file"].tolist() == ["groups.csv"]


@pytest.mark.parametrize("hypothesis", ["beta[d, age]", "mu[d] = 4", "rho[g, d]", "mean[d] > .99"])
def test_a_hypothesis_far_out_or_about_a_factor_is_valid(hypothesis):
    plan = Plan(MODEL, "groups.csv", "out", families=Regression("d ~ age"), hypotheses=hypothesis)
    assert len(plan.check().fits) == 1


def test_an_order_of_a_whole_factor_is_pointed_to_one_of_its_own_levels():
    family = Regression("d ~ id + age")
    plan = Plan(MODEL, "groups.csv", "out", families=family, hypotheses="beta[d, age] > 0")
    with pytest.raises(MPTError, match=r'a level, such as "beta\[d, age=old\]"'):
        plan.check()


def test_a_dry_run_lists_fits_and_programs_and_writes_nothing(folder):
    read(folder, 'models = "m.tree"\nfamilies = ["hierarchical", "individual"]\ndata = "g*.csv"')
    code, output = command("run", "plan.toml", "--dry-run")
    assert code == 0
    assert "Program 2: Individual MPT model, for 1 fit" in output
    assert "2 fits and 2 programs" in output
    assert not (folder / "plan-results").exists()


BASE = 'models = "m.tree"\n'
OBSERVED = BASE + 'data = "groups.csv"\n'
DRAWN = BASE + "[data.x]\nmean = {d = 0.5, g = 0.5}\nsigma = 0.3\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OBSERVED + "seed = ", "not valid TOML.*line 3|end of document"),
        (BASE, '"data" is missing'),
        (OBSERVED + "famlies = []", 'Did you mean "families"'),
        (OBSERVED + "folder = 3", "folder: A path is text"),
        (OBSERVED + "seed = 'one'", "seed must be a whole number"),
        (OBSERVED + "keep = 'summary'", 'Did you mean "summaries"'),
        (OBSERVED + "sampler.chain = 2", 'sampler: .*Did you mean "chains"'),
        (OBSERVED + "sampler.draws = 1", "sampler: draws must be"),
        (OBSERVED + "sampler.target_accept = 'high'", "target_accept must"),
        (OBSERVED + "restrictions = ['g = 0.5']", "sets by name"),
        (OBSERVED + "restrictions.x = 'h = 0.5'", 'restriction "x".*"h"'),
        (OBSERVED + "priors.sigma = 'HalfNormal(2)'", "sets by name"),
        (OBSERVED + "priors.x.theta = 'Beta(2, 2)'", 'prior "x".*does not have'),
        (OBSERVED + "families.x.kind = 'heirarchical'", "families.x: .*hierarchical"),
        (OBSERVED + "families.x.priors = 3", "families.x: priors"),
        (OBSERVED + "families.x.formulas = 'd ~ sex'", 'family "x".*no column "sex"'),
        (OBSERVED + "exclude = [{family = 'beta'}]", 'exclude: There is no family "beta"'),
        (OBSERVED + "exclude = [{model = 'm'}]", "leaves no fit"),
        (OBSERVED + "quantities = 'mean[dd]'", 'can answer "mean.dd.".*Did you mean'),
        (OBSERVED + "hypotheses = 'mean[d] >'", "not complete"),
        (OBSERVED + "hypotheses = 'sigma[d] = 0'", "at the edge"),
        (OBSERVED + "hypotheses = 'mean[g] = 1.5'", "settles it"),
        (OBSERVED + "hypotheses = 'd = 0'\nfamilies = 'individual'", "at the edge"),
        (BASE + "data.x = {file = 'groups.csv', id = 3}", "id takes text"),
        (DRAWN + "people = 5\ntrials = 5\ngroups = [1, 2]", "groups are lists"),
        (DRAWN + "people = 5\ntrials = 5\ncorrelation.'d, g' = 'high'", "is a number"),
        (OBSERVED + "slurm.time = '2 hours'", "slurm: time is minutes"),
        (OBSERVED + "slurm.memory = 4", 'slurm: memory is like "4G"'),
        (OBSERVED + 'slurm.account = "a\\nb"', "one line of text"),
        (OBSERVED + "slurm.options.array = '1-2'", "not an option"),
        (BASE + "data = 'none*.csv'", "No file matches"),
        (BASE + "data = ['groups.csv', 'a/groups.csv']", "different names"),
        (BASE + "data.x = {file = 'groups.csv', split = 'sex'}", 'data "x".*no column "sex"'),
        (BASE + "data.x = {file = 'groups.csv', split = 'id'}", 'subset "id=1".*one person'),
        (BASE + "data.x = {path = 'groups.csv'}", 'data.x: There is no setting "path"'),
        (DRAWN, "Give people and trials"),
        (DRAWN + "people = 0\ntrials = 5", "people must be"),
        (DRAWN + "people = 5\ntrials = {olde = 5}", 'Did you mean "old"'),
        (DRAWN + "people = 5\ntrials = 5\nslopes = {d = 1}", "slopes are given like"),
        (DRAWN + "people = 5\ntrials = 5\nreplications = 1000000", f"limit of {MAX_FITS:,}"),
    ],
)
def test_a_bad_plan_names_its_file_the_place_and_the_cause(folder, text, message):
    with pytest.raises(MPTError, match=f"(?s)plan.toml.*({message})"):
        read(folder, text).run()
    assert not (folder / "plan-results").exists()


def test_the_faults_of_all_files_are_listed_before_any_fit_starts(folder):
    for name, row in [("a", "1,2,3,4"), ("b", "1,x,3,4"), ("c", "1,2,-3,4")]:
        (folder / f"s_{name}.csv").write_text(f"{HEADER}p,{row}\n")
    with pytest.raises(MPTError, match=r'(?s)s_b.csv, line 2, column "miss".*s_c.csv, line 2'):
        Plan(MODEL, "s_*.csv", "out", families=Individual()).run()
    assert not (folder / "out").exists()


def test_a_build_for_this_cpu_alone_goes_to_no_other_machine(folder, monkeypatch):
    (folder / "cmdstan" / "make").mkdir(parents=True)
    (folder / "cmdstan" / "makefile").write_text("CMDSTAN_VERSION := 2.38.0")
    (folder / "cmdstan" / "make" / "local").write_text("CXXFLAGS += -march=native")
    monkeypatch.setenv("CMDSTAN", str(folder / "cmdstan"))
    with ThreadPoolExecutor() as pool, pytest.raises(MPTError, match="for this CPU alone"):
        Plan(MODEL, "groups.csv", "out").run(pool)
