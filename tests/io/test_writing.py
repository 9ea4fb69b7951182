import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mptstan import Model, MPTError, read_data, write_data
from mptstan.io.inert import guarded, unguarded
from mptstan.io.writing import csv_text

LABELS = ["NA", "1", "10", "007", "=x", "-a", "a b", "a,b", "a;b", 'q"', "#", "===", "title"]
LABELS += ["D", "d", "V1", "\u00e9", "\u03b1", "\u53cd\u5fdc", "id.", "1e3", "T", "total"]
IDS = ["007", "7", "1.10", "=1+1", "'=1", "@x", "+49", "-5", "-a", "a;=b", "a,b", 'say "x"', "==="]
IDS += [
    "#1",
    "hit 3",
    "1 2",
    "Zo\u00eb",
    "\u2212",
    "\U0001f600",
    "a\tb",
    "a|b",
    "d'",
    "Total",
    "1e3",
]


def awkward_study(seed):
    rng = np.random.default_rng(seed)
    lines = []
    for tree in rng.choice(["a", "B", "1", "10", "2", "new item"], rng.integers(1, 4), False):
        labels = rng.choice(LABELS, rng.integers(2, 5), replace=False)
        shares = ["p", *(f"(1 - p) * 1/{len(labels) - 1}" for _ in labels[1:])]
        lines += [f"`{tree}`.`{label}` = {x}" for label, x in zip(labels, shares, strict=True)]
    model = Model.parse("\n".join(lines))
    ids = ["x", *rng.choice(IDS, rng.integers(5), replace=False).tolist()]
    values = rng.integers(0, 10 ** rng.integers(1, 12), (len(ids), len(model.categories)))
    table = pd.DataFrame(values, columns=model.categories)
    return model, table.assign(participant=rng.permutation(ids).tolist())


@pytest.mark.parametrize("name", ["data.csv", "data.mdt"])
def test_writing_then_reading_is_the_identity(tmp_path, name):
    for seed in range(60):
        model, table = awkward_study(seed)
        write_data(model, table, tmp_path / name)
        frame = read_data(model, tmp_path / name).to_frame()
        assert frame.iloc[:, 0].tolist() == table["participant"].tolist(), seed
        assert frame.iloc[:, 1:].equals(table.iloc[:, :-1]), seed


def test_columns_have_the_labels_and_the_order_that_r_takes_from_the_eqn_file(tmp_path):
    model = Model.parse("old.yes = d\nold.no = 1 - d\nnew.yes = g\nnew.no = 1 - g")
    write_data(model, np.array([1, 2, 3, 4]), tmp_path / "data.mdt")
    expected = "data set 1\nnew_no 4\nnew_yes 3\nold_no 2\nold_yes 1\n===\n"
    assert (tmp_path / "data.mdt").read_text() == expected
    with pytest.raises(MPTError, match=r"ends in \.mdt or \.csv"):
        write_data(model, np.array([1, 2, 3, 4]), tmp_path / "data.xlsx")


@pytest.mark.parametrize("last", ["2.100", "late"])
def test_an_unclear_number_is_written_only_once_its_mark_is_named(file, tmp_path, last):
    model, out = Model.parse("t.x = p\nt.y = 1 - p"), tmp_path / "out.csv"
    path = file(f"id;rt;x;y\n1.100;1.200;2;3\n1.200;1.950;4;5\n1.300;{last};6;7\n")
    with pytest.raises(MPTError, match=r'line 2, column "rt": "1\.200" may be .*--decimal'):
        write_data(model, path, out)
    assert not out.exists()
    write_data(model, path, tmp_path / "out.mdt")
    for mark, first in [(",", "1200.0"), (".", "1.2")]:
        write_data(model, read_data(model, path, decimal=mark), out)
        assert out.read_text().splitlines()[1] == f"1.100,{first},2,3"


@given(st.text("=+-@'\" ;,\t\na1\uff1d"))
def test_no_cell_begins_a_formula_and_the_guard_comes_off(text):
    assert unguarded(guarded(text)) == text
    written = csv_text(pd.DataFrame({text: [text], "x": pd.Categorical([text])}))
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(written), delimiter=separator):
            live = [cell for cell in row if cell.lstrip(" ").startswith(("=", "+", "@", "-a"))]
            assert not live or (separator != "," and "," in text)
