"""Tables as people have them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from mptstan.errors import DataError, SpecificationError
from mptstan.whole_report import Task, combine, displays, read_conditions, read_trials
from tests.whole_report.cases import gap, long, wide

ANGLES = ["presented", "reported", "error"]


def assert_same(found, expected, within=1e-9):
    pd.testing.assert_frame_equal(*(own.reports.drop(columns=ANGLES) for own in [found, expected]))
    assert gap(found.reports[ANGLES], expected.reports[ANGLES]).max() < within
    assert found.task == expected.task


def test_a_table_by_hand(tmp_path):
    path = tmp_path / "trials.csv"
    path.write_text(
        "My study\n\n"
        "Subject;Trial;Target (deg) 1;Target (deg) 2;Response (deg) 1;Response (deg) 2\n"
        "b;1;350;90;10,5;80\na;1;180;;-170;\n"
    )
    found = read_trials(path).reports
    assert found[["participant", "set_size", "report"]].to_numpy().tolist() == [
        ["a", 1, 1],
        ["b", 2, 1],
        ["b", 2, 2],
    ]
    assert list(np.degrees(found["error"])) == pytest.approx([10, 20.5, -10])


@given(
    st.sampled_from(["continuous", "discrete", 6, 12]),
    st.integers(1, 6),
    st.integers(0, 999),
    st.sampled_from(["degrees", "0 to 360", "radians"]),
)
def test_layout_unit_and_row_order_change_nothing(task, size, seed, unit):
    options = {"task": task, "size": size, "seed": seed, "trials": 20}
    rows = long(**options).sample(frac=1, random_state=seed)
    convert = {"degrees": np.positive, "0 to 360": lambda x: x % 360, "radians": np.radians}[unit]
    rows[ANGLES[:2]] = convert(rows[ANGLES[:2]]).round(5)
    expected = read_trials(wide(**options))
    assert expected.task == Task.of(task)
    assert_same(read_trials(rows), expected, within=2e-5)


def test_the_authors_long_layout_has_both_units_and_calls_the_report_response():
    rows = long().rename(columns={"participant": "subject", "report": "response"}).assign(block=1)
    for name in ANGLES[:2]:
        rows[f"{name}_rad"], rows[f"{name}_deg"] = np.radians(rows[name]), rows.pop(name)
    assert_same(read_trials(rows), read_trials(wide()))
    assert_same(read_trials(rows, unit="radians"), read_trials(wide()))


def test_columns_of_any_name():
    rows = long().set_axis(["who", "n", "j", "Farbe", "Antwort", "load"], axis=1)
    names = {"id": "who", "trial": "n", "report": "j", "set_size": "load"}
    found = read_trials(rows, presented="farbe", reported="Antwort", **names)
    assert_same(found, read_trials(wide()))
    table = wide().rename(columns=lambda name: name.replace("presented_deg_", "hue"))
    assert_same(read_trials(table, presented="hue"), read_trials(wide()))
    both = read_trials(wide().assign(a="x", b=[1, 2] * 18), condition=["a", "b"])
    assert both.conditions == ["x, 1", "x, 2"]


@pytest.mark.parametrize(("values", "offset"), [(8, 22.5), (8, 10), (7, 0), (16, 0)])
def test_discrete_values_are_found_wherever_they_lie_and_however_rounded(values, offset):
    task = Task(values, np.radians(offset))
    table = wide(task, trials=30).round()
    found = read_trials(table)
    assert found.task.values == values
    steps = found.reports["error"] * values / (2 * np.pi)
    assert np.abs(steps - steps.round()).max() < 1e-9
    assert (
        gap(
            found.reports["presented"], read_trials(wide(task, trials=30)).reports["presented"]
        ).max()
        < 0.01
    )
    assert not read_trials(table, task="continuous").task.discrete


def test_incomplete_trials_follow_the_rule_and_are_counted():
    rows = long().drop(index=2)
    rows.loc[4, "reported"] = np.nan
    dropped, kept = read_trials(rows), read_trials(rows, incomplete="keep")
    assert (dropped.reports["trial"].nunique(), kept.reports["trial"].nunique()) == (34, 36)
    assert kept.reports["error"].count() == 36 * 3 - 2
    for found in [dropped, kept]:
        assert found.counts.to_numpy().tolist() == [[12, 2], [12, 0], [12, 0]]
        assert "2 of 36 trials are incomplete" in str(found)
    with pytest.raises(DataError, match=r"row 0.*incomplete"):
        read_trials(rows, incomplete="refuse")


def changed(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


def scaled(rows, convert, where=slice(None), columns=ANGLES[:2]):
    rows.loc[where, columns] = convert(rows.loc[where, columns])
    return rows


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            changed(long(), 3, "reported", "12a"),
            {},
            'line 5, column "reported": "12a" is no number',
        ),
        (changed(long(), 3, "reported", 999), {}, 'line 5, column "reported".*missing value'),
        (changed(long(), 3, "reported", "inf"), {}, "line 5.*no number"),
        (changed(long(), 3, "report", 2), {}, 'line 6, column "report".*twice'),
        (changed(long(), 3, "report", 0), {}, "line 5.*from 1 to 20"),
        (changed(long(), 3, "report", 4), {}, "line 5.*beyond the set size"),
        (changed(long(), 3, "set_size", 2), {}, "line 6.*disagree on the set size"),
        (changed(long(), 4, "set_size", 4), {}, "line 6.*disagree on the set size"),
        (changed(long(), 3, "participant", ""), {}, "line 5.*missing"),
        (changed(long(task=8), 3, "reported", 54), {}, "line 5.*8 equally spaced"),
        (changed(wide(), 3, "trial", 1), {}, 'line 5, column "trial".*twice'),
        (wide().assign(set_size=2), {}, 'line 2, column "set_size".*more than "2" items'),
        (long(), {"task": "discrete"}, "8 equally spaced"),
        (long(), {"unit": "radians"}, "more than a full turn in radians"),
        (wide(), {"unit": "radians"}, "mix degrees and radians"),
        (scaled(long(), np.radians), {"unit": "degrees"}, "Are they radians"),
        (scaled(long(), np.radians, columns="reported"), {}, '"reported".*Are they radians'),
        (scaled(long(), np.radians, slice(72, None)), {}, "line 74.*Are they radians"),
        (scaled(long(), np.radians, columns="presented"), {}, "full turn in radians"),
        (scaled(long(), lambda x: x % 180), {}, "leaves their unit open"),
        (scaled(long(), lambda x: x % 360 * 256 // 360), {}, "leaves their unit open"),
        (scaled(long(), lambda x: x / 90), {}, "leaves their unit open"),
        (scaled(long(), lambda x: np.radians(x % 180)), {}, "leaves their unit open"),
        (scaled(long(task=8), lambda x: x % 360 / 45 + 1), {}, "numbered colours"),
        (scaled(long(task=6), lambda x: x % 360 / 60), {}, "numbered colours"),
        (long().drop(columns="report"), {}, "no column for the report's number"),
        (long().drop(columns="trial"), {}, "no column for the trial's number"),
        (long().drop(columns="presented"), {}, "no column for the presented angles"),
        (long(), {"reported": "reportd"}, 'Did you mean "reported"'),
        (long().assign(id=1), {}, "could each name the people"),
        (long().assign(reported=np.nan), {}, "no complete trial"),
        (wide().drop(columns="reported_deg_3"), {}, "a reported column for each"),
        (wide().drop(columns="presented_deg_2"), {}, "none missing"),
    ],
)
def test_faults_are_named_with_their_place(table, options, message, tmp_path):
    table.to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(DataError, match=f"trials.csv.*{message}"):
        read_trials(tmp_path / "trials.csv", **options)


def test_what_is_assumed_is_said():
    rows = scaled(long(), lambda x: x % 180).drop(columns="set_size").assign(rt=1)
    said = str(
        read_trials(rows.query("participant == 1").drop(columns="participant"), unit="degrees")
    )
    for note in ["one person's", "last report number", "not used: rt"]:
        assert note in said
    coarse = scaled(long(trials=40), lambda x: x // 12 * 12)
    assert "only 30 angles occur" in str(read_trials(coarse))
    assert "read as degrees" in str(read_trials(long()))


def test_files_of_one_name_cannot_be_conditions():
    with pytest.raises(SpecificationError, match="names must differ"):
        read_conditions(["free/trials.csv", "random/trials.csv"])


def test_tables_combine_as_conditions():
    both = combine({"free": read_trials(wide()), "random": read_trials(wide(seed=1))})
    table = pd.concat([wide().assign(condition="free"), wide(seed=1).assign(condition="random")])
    assert_same(both, read_trials(table))
    pd.testing.assert_frame_equal(both.counts, read_trials(table).counts)
    with pytest.raises(DataError, match="different tasks"):
        combine({"a": read_trials(wide()), "b": read_trials(wide("discrete"))})


@pytest.mark.parametrize(("task", "values"), [("continuous", 360), ("discrete", 8)])
def test_displays_are_uniform_and_repeat_values_only_if_continuous(task, values):
    shown = np.degrees(displays(task, 20_000, 6, seed=1))
    assert np.abs(shown - shown.round()).max() < 1e-9
    for column in shown.round().T:
        found, counts = np.unique(column, return_counts=True)
        assert len(found) == values
        assert chisquare(counts).pvalue > 1e-4
    assert (np.diff(np.sort(shown)) == 0).any() == (task == "continuous")


@pytest.mark.parametrize("task", ["continuous", "discrete"])
@pytest.mark.parametrize("halve", [lambda x: x / 2, lambda x: x % 360 / 2, lambda x: x / 2 % 360])
@pytest.mark.parametrize("convert", [np.positive, np.radians])
def test_orientations_are_doubled_if_their_period_is_given(task, halve, convert):
    found = read_trials(scaled(long(task=task), lambda x: convert(halve(x))), period=180)
    assert_same(found, read_trials(long(task=task)))
    assert "doubled" in str(found)


@pytest.mark.parametrize(
    ("where", "columns", "message"),
    [
        (slice(None), ANGLES[:2], "table: the presented"),
        (slice(None), "reported", "table: the reported"),
        (slice(120, None), ANGLES[:2], "row 120: this participant's presented"),
    ],
)
def test_half_a_circle_needs_its_period(where, columns, message):
    rows = scaled(long(trials=20), lambda x: x % 180, where, columns)
    with pytest.raises(DataError, match=f"(?s){message}.*period=180"):
        read_trials(rows, unit="degrees")
    taken = read_trials(rows, unit="degrees", period=360).reports
    assert gap(taken["reported"], np.radians(rows["reported"])).max() < 1e-9
    with pytest.raises(SpecificationError, match="180 or 360"):
        read_trials(rows, period=np.pi)


def test_two_opposite_values_are_a_whole_circle():
    assert read_trials(wide(2, size=2)).task == Task(2)


@pytest.mark.parametrize(
    ("task", "convert", "code"),
    [
        ("continuous", lambda x: x % 360, -1),
        ("continuous", lambda x: x % 360, -99),
        ("continuous", lambda x: np.radians(x % 360), -1),
        ("discrete", np.positive, -1),
    ],
)
def test_a_code_for_a_missing_report_is_not_taken_for_an_angle(task, convert, code):
    with pytest.raises(DataError, match=r'row 3, column "reported".*missing value'):
        read_trials(changed(scaled(long(task=task), convert), 3, "reported", code))


@pytest.mark.parametrize("task", ["continuous", "discrete"])
def test_zeros_that_fill_empty_cells_are_noted(task):
    table = wide(task, trials=60)
    assert not read_trials(table).notes
    table.loc[::2, ["presented_deg_3", "reported_deg_3"]] = 0
    zeros = (table.filter(like="presented") == 0).to_numpy().sum()
    assert f"0 is presented {zeros} times" in str(read_trials(table))


@pytest.mark.parametrize(
    ("convert", "note"),
    [
        (np.negative, "same zero and direction"),
        (lambda x: x + 180, "same zero and direction"),
        (lambda x: (x / 45).round() * 45, "only 8 angles occur among the reports"),
        (lambda x: x.mask(x.index % 10 == 0, -99), "-99 is reported"),
    ],
)
def test_reports_unlike_the_presented_angles_are_noted(convert, note):
    assert note in str(read_trials(scaled(long(trials=100), convert, columns="reported")))


@pytest.mark.parametrize(
    "name", ["color_free", "discrete_free", "discrete_random", "orientation_random"]
)
def test_real_trials_raise_no_doubt(human, name):
    assert not human(name).notes


def by_item(table, stem="order"):
    """Shuffle the three items of each trial, and say when each was reported."""
    order = np.random.default_rng(0).permuted(np.tile([0, 1, 2], (len(table), 1)), axis=1)
    table = table.copy()
    for side in ANGLES[:2]:
        names = list(table.filter(like=side))
        table[names] = np.take_along_axis(table[names].to_numpy(), order, axis=1)
    return table.assign(**{f"{stem}_{k + 1}": order[:, k] + 1.0 for k in range(3)})


@pytest.mark.parametrize("stem", ["order", "Report Order", "respOrder", "response_number"])
def test_a_wide_table_by_item_is_put_into_the_order_of_report(stem):
    found = read_trials(by_item(wide(), stem), report=stem)
    assert_same(found, read_trials(wide()))
    assert not found.notes
    with pytest.raises(DataError, match=f'report="{stem}"'):
        read_trials(by_item(wide(), stem))


def test_a_wide_table_by_item_may_have_smaller_and_incomplete_trials():
    table = pd.DataFrame(
        [[10, 100, 200, None, 101, 202, None, 2, 1], [30, 130, None, 33, 134, None, 2, 1, None]],
        columns=[f"{name}_{k}" for name in [*ANGLES[:2], "order"] for k in (1, 2, 3)],
    )
    found = read_trials(table, report="order", unit="degrees", incomplete="keep").reports
    assert list(np.degrees(found["presented"]) % 360) == pytest.approx([130, 30, 200, 100, 10])
    assert list(np.degrees(found["error"])) == pytest.approx([4, 3, 2, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (wide(), "needs a report number for each of its 3 items"),
        (by_item(wide()).assign(order_1=1, order_2=1), 'row 0, column "order_2".*twice'),
        (changed(by_item(wide()), 4, "order_2", None), 'row 4, column "order_2".*from 1 to 3'),
    ],
)
def test_faults_in_the_order_of_report_are_named(table, message):
    with pytest.raises(DataError, match=message):
        read_trials(table, report="order")


@pytest.mark.parametrize("unused", [[], ["set_size"]])
def test_an_item_that_was_never_reported_needs_no_number(unused):
    rows = long().drop(columns=unused).astype({"report": float})
    rows.loc[[1, 5, 6, 7, 8], "reported"] = np.nan
    unnumbered = rows.assign(report=rows["report"].where(rows["reported"].notna()))
    found, expected = (read_trials(own, incomplete="keep") for own in [unnumbered, rows])
    pd.testing.assert_frame_equal(found.reports, expected.reports)
    assert found.counts["incomplete"].sum() == 3


def test_one_path_is_no_list_of_letters(tmp_path):
    wide().to_csv(tmp_path / "a.csv", index=False)
    assert_same(read_conditions(str(tmp_path / "a.csv")), read_trials(wide()))
