import numpy as np
import pandas as pd
import pytest

from mptstan import Hierarchical, Model, MPTError, Regression, fit_ml, read_data
from mptstan.io import read_counts
from mptstan.models import two_high_threshold

MODEL = two_high_threshold()
SHARED = Model.parse("old.old = d\nold.new = 1 - d\nnew.old = g\nnew.new = 1 - g")
CELLS = np.repeat(range(4), [65, 35, 13, 87])
TRIALS = pd.DataFrame(
    {
        "subj": ["007", "s2"] * 100,
        "block": ["a", "a", "b", "b"] * 50,
        "trial": np.arange(200) // 2,
        "response": np.array(["hit", "miss", "false_alarm", "correct_rejection"])[CELLS],
    }
)
BY_PERSON = [[33, 17, 7, 43], [32, 18, 6, 44]]


def test_trial_rows_give_the_fit_of_their_counts(file):
    shouted = TRIALS.assign(response=TRIALS.response.str.title().str.replace("_", " "))
    for data in [TRIALS, file(TRIALS.to_csv(sep=";")), shouted]:
        fit = fit_ml(MODEL, data)
        assert fit.estimates.tolist() == pytest.approx([0.52, 0.27083], abs=5e-6)
        assert fit.rows.tolist() == BY_PERSON
    assert list(fit_ml(MODEL, TRIALS, by="row")) == ["007", "s2"]
    assert fit_ml(MODEL, TRIALS, by=["subj", "block"]).statistics["n"].tolist() == [50] * 4


def test_a_family_tallies_by_person_and_predictors():
    counts = read_counts(MODEL, TRIALS)
    rows = Hierarchical().job(MODEL, counts, None).rows
    assert (rows.ids.tolist(), rows.counts.tolist()) == (["007", "s2"], BY_PERSON)
    rows = Regression("d ~ block").job(MODEL, counts, "subj").rows
    assert rows.data[["subj", "block"]].to_numpy().tolist()[1:3] == [["s2", "a"], ["007", "b"]]
    assert read_counts(MODEL, rows.data).values.tolist() == rows.counts.tolist()
    with pytest.raises(MPTError, match="vary within a person"):
        Regression("d ~ block").job(MODEL, counts, None)


def test_the_frame_keeps_what_is_constant_in_a_row():
    counts = read_data(MODEL, TRIALS.assign(age=[20, 30] * 100))
    assert list(counts.to_frame())[:3] == ["subj", "age", "old.hit"]
    assert list(counts.to_frame(by="block"))[:3] == ["subj", "block", "age"]


def test_tree_and_category_together_name_a_cell():
    names = np.array(["old", "new"])
    trials = pd.DataFrame({"item": names[CELLS // 2], "said": names[CELLS % 2]})
    with pytest.raises(MPTError, match='each of the columns "item", "said"'):
        read_data(SHARED, trials)
    assert read_data(SHARED, trials, category="said").values.tolist() == [[65, 35, 13, 87]]
    with pytest.raises(MPTError, match="a category of several trees"):
        read_data(SHARED, trials[["said"]])


def test_rtmpts_numbers_from_0_are_read_and_the_order_is_noted(file):
    trials = pd.DataFrame({"subj": [0, 1] * 100, "group": 0, "tree": CELLS // 2, "cat": CELLS})
    counts = read_data(MODEL, file(trials.assign(rt=500).to_csv(sep=" ", index=False)))
    assert counts.values.tolist() == BY_PERSON
    assert "0 = old.hit, 1 = old.miss" in counts.notes[-1]
    with pytest.raises(MPTError, match=r'row 100, column "cat": .* of the tree "old"'):
        read_data(MODEL, trials.assign(tree=0))


@pytest.mark.parametrize("name", ["n", "value"])
def test_long_counts_never_pass_for_trials(name):
    long = TRIALS.groupby(["subj", "block", "response"]).size().reset_index(name=name)
    with pytest.raises(MPTError, match=f'is "{name}" the frequency'):
        read_data(MODEL, long)
    assert read_data(MODEL, long, count=name).values.tolist() == BY_PERSON


WIDE = pd.DataFrame({"response": TRIALS.response.unique(), "pre": [9, 1, 2, 8], "post": range(4)})
LONG = pd.concat([WIDE.assign(id=k, pre=WIDE.pre + k) for k in [1, 2]], ignore_index=True)


@pytest.mark.parametrize(
    "table",
    [
        WIDE,
        WIDE.assign(tree=["old", "old", "new", "new"]),
        WIDE.assign(meaning=list("abcd"), pre=WIDE.pre / 2),
        LONG,
        LONG.assign(age=LONG.id + 20, post=LONG.post.where(LONG.index != 2)),
        LONG.rename(columns={"id": "block"})[["block", "response", "pre", "post"]].assign(id=1),
        WIDE.merge(pd.DataFrame({"id": range(2500)}), how="cross"),
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_several_columns_of_counts_never_pass_for_trials(file, table, index):
    with pytest.raises(MPTError, match=r'are "pre", "post" frequencies .* each category a column'):
        read_data(MODEL, file(table.to_csv(index=index)))


def test_trials_with_several_columns_of_numbers_stay_trials():
    rng = np.random.default_rng(1)
    for _ in range(20):
        trials = TRIALS.assign(ms=rng.integers(300, 3000, 200), rating=rng.integers(1, 7, 200))
        trials = trials[["subj", "ms", "rating", "trial", "response"]]
        assert read_data(MODEL, trials).values.tolist() == BY_PERSON


def test_each_unknown_label_is_named_with_its_first_line(file):
    trials = TRIALS.copy()
    trials.loc[[3, 4, 9, 20], "response"] = ["hti", "hti", "", "timeout"]
    with pytest.raises(MPTError) as error:
        read_data(MODEL, file(trials.to_csv(index=False)))
    first, second, third = str(error.value).splitlines()
    assert 'line 5, column "response": "hti"' in first
    assert 'Did you mean "hit"? (2 rows' in first
    assert 'line 11, column "response": the value is missing' in second
    assert 'line 22, column "response": "timeout"' in third


def test_a_list_of_responses_without_a_header_loses_no_trial(file):
    with pytest.raises(MPTError, match="no column for the category"):
        read_data(MODEL, file("hit\nmiss\nhit\nfalse_alarm\n"))


def test_a_response_that_the_model_rules_out_is_refused():
    with pytest.raises(MPTError, match=r'row 100, column "response": .* probability of 0'):
        fit_ml(MODEL.restrict("g = 0"), TRIALS)
