"""Rows that sum up others are refused, and people who look like them are not."""

import re

import numpy as np
import pandas as pd
import pytest

from mptstan import Model, MPTError, read_data

MODEL = Model.parse("old.hit = d\nold.miss = 1 - d\nnew.fa = g\nnew.cr = 1 - g")
NAMES = ["hit", "miss", "fa", "cr"]
HEADER = "id,hit,miss,fa,cr\n"
FIRST = "a,6,4,0,10\nb,8,2,3,7\nc,7,3,6,4\n"
SECOND = "d,9,1,1,9\ne,5,5,2,8\nf,1,9,6,4\n"
SUMS, MORE, ALL = "21,9,9,21\n", "15,15,9,21\n", "36,24,18,42\n"


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        *((f"{FIRST}{x},{SUMS}", [5]) for x in ["Grand Total", "Gesamtergebnis", "SUM:", ""]),
        ("a,6,4,0,10\nTotal,6,4,0,10\n", [3]),
        (f"{FIRST}Total,{ALL}", [5]),
        (f"{FIRST}Total,{SUMS}{SECOND}Total,{MORE}", [5, 9]),
        (f"{FIRST}young Total,{SUMS}d,9,1,1,9\nold Total,9,1,1,9\n", [5, 7]),
        (f"young Total,{SUMS}{FIRST}old Total,{MORE}{SECOND}", [2, 6]),
        (f"{FIRST}Subtotal,{SUMS}{SECOND}Subtotal,{MORE}Grand Total,{ALL}", [5, 9, 10]),
        (f"{FIRST}Total,{SUMS}Mean,7,3,3,7\nN,3,3,3,3\nSD,1,1,3,3\n", [5, 6, 7, 8]),
        (f"{SECOND}Mittelwert,5,5,3,7\n", [5]),
        (f"{SECOND}Median,5,5,2,8\n", [5]),
        (f"{FIRST}{SECOND}Razem,{ALL}\u015arednia,6,4,3,7\n", [8]),
        (f"young,{SUMS}{FIRST}old,{MORE}{SECOND}", [2, 6]),
        (f"young,{SUMS}{FIRST}old,{MORE}{SECOND}Grand Total,{ALL}", [2, 6, 10]),
        (f"{FIRST}young,{SUMS}{SECOND}old,{MORE}Razem,{ALL}", [5, 9]),
    ],
)
def test_each_row_that_sums_up_others_is_named(file, rows, lines):
    with pytest.raises(MPTError) as error:
        read_data(MODEL, file(HEADER + rows))
    assert sorted(map(int, re.findall(r"line (\d+) holds the", str(error.value)))) == lines


def test_totals_in_a_pivot_table_and_in_long_counts(file):
    long = pd.read_csv(file(HEADER + FIRST)).melt("id", var_name="response")
    pivot = long.pivot_table("value", "id", "response", "sum", margins=True)
    with pytest.raises(MPTError, match="row All holds the totals"):
        read_data(MODEL, pivot.rename_axis(index=None))
    with pytest.raises(MPTError, match="row 3 holds the totals"):
        read_data(MODEL, pivot[NAMES].reset_index().melt("id"), count="value")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + FIRST + "Total,9,1,1,9\nMean,5,5,2,8\nN,1,9,6,4\n",
        HEADER + FIRST + "d," + SUMS,
        HEADER + FIRST + "d,7,3,3,7\n",
        HEADER + "low,4,6,3,7\naverage,6,4,3,7\nhigh,8,2,3,7\n",
        HEADER + FIRST + "d,9,1,1,9\ne,5,5,2,8\nN,5,5,5,5\n",
        HEADER.replace("\n", ",note\n") + (FIRST + "d," + SUMS).replace("\n", ",\n"),
    ],
)
def test_people_who_look_like_a_summary_stay(file, text):
    assert len(read_data(MODEL, file(text)).values) == text.count("\n") - 1


def test_chance_refuses_nobody():
    rng = np.random.default_rng(1)
    for _ in range(200):
        size = rng.integers(6, 40)
        trials = rng.integers(1, rng.choice([3, 12]), (size, 2))
        yes = rng.binomial(trials, 0.7)
        frame = pd.DataFrame(np.hstack([yes, trials - yes]), columns=["hit", "cr", "miss", "fa"])
        frame["level"] = np.resize(["total", "mean", "partial"], size)
        assert len(read_data(MODEL, frame).values) == size
