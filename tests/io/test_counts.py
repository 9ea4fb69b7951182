import numpy as np
import pandas as pd
import pytest

from mptstan import Model, MPTError, tabulate
from mptstan.io import read_counts

MODEL = Model.parse("old.hit = d\nold.miss = 1 - d\nnew.NA = g\nnew.cr = 1 - g")
CLEAN = "id,age,hit,miss,NA,cr\n007,20.5,6,4,0,10\n8,31,0,0,3,7\n"
VALUES = [[6, 4, 0, 10], [0, 0, 3, 7]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.upper().replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("20.5", "\uff12\uff10\uff0e\uff15").replace(",6,", ",\uff16,"),
        "Study 1; hit and miss counts\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace("\n", ",\n"),
        '"id" "age" "hit" "miss" "NA" "cr"\n"1" "007" 20.5 6 4 0 10\n"2" "8" 31 0 0 3 7\n',
        "cr,new.NA,old.miss,hit,age,id\n10,0,4,6.0,20.5,007\n7,3,0,0,31,8",
    ],
)
def test_files_as_people_save_them_give_the_clean_result(file, text):
    counts = read_counts(MODEL, file(text))
    assert counts.values.tolist() == VALUES
    assert counts.table.labels("id").tolist() == ["007", "8"]
    assert counts.table.predictor("age").tolist() == [20.5, 31]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("-3", "negative"),
        ("2.5", "not a whole number"),
        ("", "missing"),
        ("NA", "missing"),
        ("three", "not a number"),
        ("inf", "not a number"),
        ("1.000", "thousands"),
        ('"1,000"', "thousands"),
    ],
)
def test_bad_counts_name_the_line_and_column(file, cell, cause):
    with pytest.raises(MPTError, match=f'counts.csv, line 3, column "NA": .*{cause}'):
        read_counts(MODEL, file(CLEAN.replace(",3,", f",{cell},")))


def test_bad_counts_in_a_dataframe_name_the_row():
    frame = pd.DataFrame(VALUES, columns=MODEL.categories, index=["ann", "bo"], dtype=float)
    frame.loc["bo", "old.miss"] = np.nan
    with pytest.raises(MPTError, match=r'row bo, column "old\.miss": the count is missing'):
        read_counts(MODEL, frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("miss", "misses"),
            'no column for the category "miss". Did you mean "misses"',
        ),
        (CLEAN.replace("age", "hit"), '2 columns named "hit"'),
        (CLEAN.replace("age", "Hit"), 'the columns "hit" and "Hit"'),
        (CLEAN + "9,1,1,1,1,1\n" * 3 + "Overall,,9,7,6,20\n", "line 7 holds the totals"),
        (CLEAN.replace("20.5", "20,5"), "line 2 has 7 cells"),
        (CLEAN.replace("007", '"007'), "quote left open"),
        (CLEAN + "Total,,6,4,3,17\n", "line 4 holds the totals"),
        (CLEAN.splitlines()[0], "no rows"),
        ("\n", "empty"),
    ],
)
def test_bad_tables_are_refused(file, text, message):
    with pytest.raises(MPTError, match=message):
        read_counts(MODEL, file(text))


@pytest.mark.parametrize(
    ("cell", "cause"), [("", "missing"), ("NA", "missing"), ("3l", "not a number")]
)
def test_bad_covariates_name_the_line_and_column(file, cell, cause):
    table = read_counts(MODEL, file(CLEAN.replace("31", cell))).table
    with pytest.raises(MPTError, match=f'line 3, column "age": .*{cause}'):
        table.predictor("age")


def test_headers_may_be_words_and_thousands_spaced(file):
    model = Model.parse("new.false_alarm = g\nnew.correct_rejection = 1 - g")
    text = "Study 1\nCorrect Rejection;false-alarm\n1\u00a0800;3\n"
    assert read_counts(model, file(text)).values.tolist() == [[3, 1800]]


@pytest.mark.parametrize(
    ("first", "second", "label"), [("1", "1.0", 1), ("Zoe\u0308", "Zo\u00eb", "Zo\u00eb")]
)
def test_one_label_in_two_encodings_is_one_person(file, first, second, label):
    table = read_counts(MODEL, file(CLEAN.replace("007", first).replace("8", second))).table
    assert table.labels("id").tolist() == [label, label]


@pytest.mark.parametrize("slip", ["S 1", "s_1", "s 1.", "\uff53 1"])
def test_a_slip_in_a_label_does_not_split_a_person_or_a_level(file, slip):
    table = read_counts(MODEL, file(CLEAN.replace("007", "s 1").replace("8", slip))).table
    for read in (table.labels, table.predictor):
        with pytest.raises(MPTError, match=r'line 3, column "id": .* looks like "s 1"'):
            read("id")


@pytest.mark.parametrize(
    "ids", [["07", "7"], ["1.1", "1.10"], ["CS+", "CS-"], pd.Categorical(["Aa", "aa"])]
)
def test_labels_that_differ_on_purpose_stay_apart(ids):
    frame = pd.DataFrame(VALUES, columns=MODEL.categories).assign(id=ids)
    assert read_counts(MODEL, frame).table.labels("id").tolist() == list(ids)


@pytest.mark.parametrize(
    ("method", "cells", "cause"),
    [
        ("labels", ["NA", "S1", "s1", "na"], '"s1" looks like "S1"'),
        ("predictor", ["", "S1", "s1", ""], '"s1" looks like "S1"'),
        ("predictor", ["", "20", "x", "", "", "31"], '"x" is not a number'),
        ("predictor", ["", "1", *(f"{k}%" for k in range(6))], '"0%" is not a plain number'),
    ],
)
def test_a_missing_value_hides_no_other_fault(file, method, cells, cause):
    text = "x,hit,miss,NA,cr\n" + "".join(f"{cell},6,4,0,10\n" for cell in cells)
    with pytest.raises(MPTError) as error:
        getattr(read_counts(MODEL, file(text)).table, method)("x")
    assert str(error.value).count('line 2, column "x"') == 1
    assert f'line 4, column "x": {cause}' in str(error.value)
    assert 'line 5, column "x": "na' not in str(error.value)


def test_a_spreadsheets_error_is_no_id(file):
    with pytest.raises(MPTError, match='line 3, column "id": the value is missing'):
        read_counts(MODEL, file(CLEAN.replace("8", "#REF!"))).table.labels("id")


def test_a_dict_or_a_series_is_a_table():
    frame = pd.DataFrame(VALUES, columns=MODEL.categories)
    assert read_counts(MODEL, frame.to_dict("list")).values.tolist() == VALUES
    assert read_counts(MODEL, frame.iloc[0]).values.tolist() == VALUES[:1]
    assert read_counts(MODEL, MODEL.simulate({"d": 1, "g": 0}, 5)).values.tolist() == [[5, 0, 0, 5]]
    with pytest.raises(MPTError, match="equal length"):
        read_counts(MODEL, {"hit": [1, 2], "miss": [1]})


def test_a_label_of_two_trees_needs_the_tree():
    model = Model.parse("a.yes = p\na.no = 1 - p\nb.yes = q\nb.no = 1 - q")
    with pytest.raises(MPTError, match='"yes" fits 2 categories'):
        read_counts(model, pd.DataFrame({"yes": [1], "no": [2]}))


def test_categories_that_differ_in_case_are_not_mixed_up():
    model = Model.parse("t.A = p\nt.a = 1 - p")
    assert read_counts(model, pd.DataFrame({"a": [1], "A": [2]})).values.tolist() == [[2, 1]]
    with pytest.raises(MPTError, match='no column for the category "A"'):
        read_counts(model, pd.DataFrame({"a": [1]}))


def test_trials_and_long_counts_tabulate_to_the_same_counts(file):
    long = pd.DataFrame(
        {
            "id": np.repeat(["x", "a"], 4),
            "response": ["hit", "miss", "NA", "cr"] * 2,
            "n": np.ravel(VALUES),
        }
    )
    trials = long.loc[long.index.repeat(long.n)]
    for table in [
        tabulate(long, by="id", category="response", count="n"),
        tabulate(trials, by=["id"], category="response"),
        tabulate(file(trials.to_csv()), by=["id"], category="response", model=MODEL),
    ]:
        assert table["id"].tolist() == ["x", "a"]
        assert read_counts(MODEL, table).values.tolist() == VALUES


def test_tabulate_drops_no_row():
    trials = pd.DataFrame({"id": [1, None, 2], "response": ["hit", "miss", "hti"]})
    with pytest.raises(MPTError, match='row 1, column "id": the value is missing'):
        tabulate(trials, by="id", category="response")
    with pytest.raises(MPTError, match='row 2, column "response": "hti" is not a category'):
        tabulate(trials, category="response", model=MODEL)


def test_real_trials_tabulate_to_the_recorded_counts(shared):
    trials = pd.read_csv(shared / "nback/stelter_degner_2018.csv")
    trials["case"] = trials.trialType.map({1: "new", 2: "lag1", 3: "lag2", 4: "lag3"})
    trials["response"] = trials.case + trials.decision.map({0: "_no", 1: "_yes"})
    model = Model.read(shared / "nback/model.eqn")
    table = tabulate(
        trials, by=["participant", "face"], tree="case", category="response", model=model
    )
    expected = pd.read_csv(shared / "nback/counts.csv")
    table = table.sort_values(["participant", "face"]).rename(columns=lambda n: n.split(".")[-1])
    np.testing.assert_array_equal(table[expected.columns], expected)
