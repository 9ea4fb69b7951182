import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mptstan import Model, MPTError
from tests.random_trees import random_model

COIN = "coin.heads = {}\ncoin.tails = 1 - ({})"


def test_names_come_in_the_order_typed():
    model = Model.parse("E.1 = c * r\nF.1 = a\nE.2 = 1 - c * r  # rest\nF.2 = 1 - a")
    assert model.trees == ("E", "F")
    assert model.categories == ("E.1", "E.2", "F.1", "F.2")
    assert model.parameters == ("c", "r", "a")


def test_labels_and_exact_constants_are_kept():
    model = Model.parse("t.x = 1/3 * p^2 [lucky #1]\nt.y = 1 - 1/3 * p**2")
    assert model.branches[0].constant == Fraction(1, 3)
    assert model.branches[0].factors == (("p", 2, 0),)
    assert [branch.label for branch in model.branches[:2]] == ["lucky #1", None]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 - a*b", 1 - 0.3 * 0.6),
        ("a + b - a*b", 0.3 + 0.6 - 0.18),
        ("1 - a*(1 - a)", 1 - 0.21),
        ("(a - 1) * (b - 1)", 0.7 * 0.4),
        ("(1 + a + b - a*b) / 6", 1.72 / 6),
        ("a \u00d7 (1 \u2212 b)", 0.12),
    ],
)
def test_differences_are_rewritten_into_branches(expression, value):
    model = Model.parse(COIN.format(expression, expression))
    assert all(branch.constant > 0 for branch in model.branches)
    values = {name: {"a": 0.3, "b": 0.6}[name] for name in model.parameters}
    assert model.probabilities(values)["coin.heads"] == pytest.approx(value)


def test_awkward_names_survive_writing():
    model = Model.parse(
        "1.success.1 = lambda * `x.1` * δ\n`a tree`.`no way` = 1\n"
        "1.NA = 1 - lambda * x.1 * δ\n`x.1` = in * δ"
    )
    assert model.cells == (("1", "success.1"), ("1", "NA"), ("a tree", "no way"))
    assert model.parameters == ("lambda", "δ", "in")
    assert Model.parse(model.to_tree()) == model
    restricted = Model.parse(COIN.format("x.1 * y", "x.1 * y")).restrict("x.1 = y")
    assert Model.parse(restricted.to_tree()) == restricted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t.x = p\nt.y = (1 - p", r'm.tree, line 2: a "\)" is missing'),
        ("t.x = 2 p", r'line 1: an operator such as "\*" is missing'),
        ("t.x = pnorm(p)\nt.y = 1", '"pnorm\\(" is a function call'),
        ("t.x = a - b\nt.y = 1 - a + b", "line 1: the expression can be negative"),
        ("t.x = a / b", "divide only by a number"),
        ("t.x = a^b", "whole number"),
        ("t.x = a^999999999", "past the limit"),
        ("t.x = " + "*".join(f"(a{k} + b{k})" for k in range(30)), "past the limit"),
        ("t.x = " + "(a*" * 3000 + "a" + ")" * 3000, "limit of 100 levels"),
        ("hit = d\nmiss = 1 - d", "tree.category = expression"),
        ("# nothing", "holds no equations"),
        ("t.x = d * g\nt.y = (1 - d) * g", 'tree "t" do not sum to 1.\n  At d = 0.5, g = 0.5'),
        ("t.x = p\nt.y = p", "do not sum to 1"),  # Sums to 1 at p = .5 alone.
        ("t.x = p\nt.y = 0.999999999999 * (1 - p)", "do not sum to 1"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_say_where_and_why(text, message):
    with pytest.raises(MPTError, match=message):
        Model.parse(text, source="m.tree")


def test_rounded_constants_are_read_as_fractions_only_where_the_tree_needs_it():
    rounded = Model.parse("t.x = .33\nt.y = .333\nt.z = .334")
    assert [branch.constant for branch in rounded.branches] == [Fraction(1, 3)] * 3
    assert ".33 as 1/3" in rounded.notes[0]
    exact = Model.parse("t.x = .333\nt.y = .333\nt.z = .334")
    assert exact.branches[2].constant == Fraction(334, 1000)
    assert not exact.notes
    with pytest.raises(MPTError, match=r"sum to 0\.9\."):
        Model.parse("t.x = .3\nt.y = .3\nt.z = .3")


def test_a_note_on_very_many_rounded_constants_is_cut_short():
    third = "t.x{0} = .{1} * a * 1/32\nt.y{0} = 2/3 * a * 1/32\n"
    text = "".join(third.format(k, "3" * (k + 2)) for k in range(32)) + "t.z = 1 - a"
    assert "as 1/3 and 2 more, so" in Model.parse(text).notes[0]


@pytest.mark.parametrize(
    "first", ["", "2\n", "7\n", "My model\n", "Tree Category Equation\n", "t is good\n", "a = b\n"]
)
def test_the_first_line_of_an_eqn_file_is_kept_only_if_it_is_a_branch(first):
    model = Model.parse(first + "t x p\n\n# comment\nt\ty\t1 - p\n")
    assert model == Model.parse("t.x = p\nt.y = 1 - p")
    assert bool(model.notes) == (first == "7\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_read_in_common_encodings(tmp_path, encoding):
    path = tmp_path / "m.tree"
    path.write_bytes("t.x = übung\r\nt.y = 1 - übung".encode(encoding))
    assert Model.read(path).parameters == ("übung",)


def test_unreadable_files_are_named(tmp_path):
    (tmp_path / "m.mpt").write_bytes(b"\xac\xed\x00\x05sr\x00\x00\x01")
    for name in ["m.mpt", "absent.tree"]:
        with pytest.raises(MPTError, match=name):
            Model.read(tmp_path / name)


@given(st.integers(0, 10**6))
def test_text_and_pickles_read_back(seed):
    model = random_model(seed, names=["a", "x.1", "for", "é b"]).model
    assert Model.parse(repr(model)) == model
    assert hash(pickle.loads(pickle.dumps(model))) == hash(model)


@given(st.text("ab01.=<*()-+^/`[]# \n", max_size=30))
def test_any_text_gives_a_model_or_our_error(text):
    try:
        model = Model.parse("t.x = a\nt.y = 1 - a\n" + text)
    except MPTError:
        return
    assert Model.parse(model.to_tree()) == model
