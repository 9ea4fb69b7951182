import pandas as pd
import pytest

from mptstan import Model, MPTError, read_data

MODEL = Model.parse("coin.heads = p\ncoin.tails = 1 - p")
COUNTS = "Subject,heads,tails\n007,6,4\n8,1,9\n007,2,2\n"


@pytest.fixture
def read(file):
    def joined(covariates, **options):
        second = file(covariates, "people.csv") if isinstance(covariates, str) else covariates
        return read_data(MODEL, file(COUNTS), covariates=second, **options)

    return joined


@pytest.mark.parametrize(
    ("covariates", "options"),
    [
        ("age,subject\n31,8\n20.5,007\n", {}),
        ("People of study 1\nid;age\n8;31\n007;20,5\n", {"id": "Subject"}),
        (pd.DataFrame({"age": [31, 20.5]}, pd.Index(["8", "007"], name="Subject")), {}),
        ("age\n20,5\n31\n20,5\n", {"join": "row"}),
        ("id,age\n101,20.5\n102,31\n", {"join": "row"}),
        ("age,group\n20.5,a\n31,b\n", {"join": "row"}),
    ],
)
def test_covariates_reach_each_row_of_their_person(read, covariates, options):
    frame = read(covariates, **options).to_frame()
    assert frame["Subject"].tolist() == ["007", "8", "007"]
    assert frame["age"].tolist() == [20.5, 31, 20.5]


def test_people_without_counts_are_named(read):
    assert 'no counts: "9"' in read("Subject,age\n007,1\n8,2\n9,NA\n").notes[0]


def test_missing_surplus_and_doubled_ids_are_named_at_once(read):
    with pytest.raises(MPTError) as error:
        read("Subject,age\n7,1\n8,2\n8,3\n")
    for part in ['id "8" in lines 3, 4', 'no row for the "Subject" "007"', 'Is "007" its "7"']:
        assert part in str(error.value)


@pytest.mark.parametrize(
    ("covariates", "options", "message"),
    [
        ("age\n1\n2\n3\n", {}, 'no column "Subject" to join by'),
        ("age\n1\n", {"join": "row"}, "has 1 rows, but .* has 3 rows of 2 people"),
        ("Subject,age\n8,1\n007,2\n", {"join": "row"}, 'line 2, column "Subject": "007" differs'),
        (
            "id,age\n8,1\n007,2\n",
            {"join": "row"},
            'line 2, column "Subject": "007" has another row',
        ),
    ],
)
def test_no_join_is_guessed(read, covariates, options, message):
    with pytest.raises(MPTError, match=message):
        read(covariates, **options)


def test_a_bad_covariate_is_named_once_in_its_own_file(read):
    with pytest.raises(MPTError, match=r'people\.csv, line 3, column "age": the value') as error:
        read("Subject,age\n8,31\n007,NA\n").table.predictor("age")
    assert "\n" not in str(error.value)


def test_a_column_of_both_tables_is_compared_by_its_values(file):
    counts = file("id,age,heads,tails\n1,21.5,6,4\n2,NA,1,9\n")
    joined = read_data(MODEL, counts, covariates=file("id;age\n1;21,50\n2;\n", "people.csv"))
    assert joined.to_frame()["age"][0] == 21.5
    with pytest.raises(MPTError, match=r'line 2, column "age": "21\.5" differs'):
        read_data(MODEL, counts, covariates=file("id;age\n1;21,6\n2;\n", "people.csv"))
