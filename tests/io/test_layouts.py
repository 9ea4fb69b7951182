"""Tables with and without names, as other programs and other countries write them."""

import numpy as np
import pandas as pd
import pytest

from mptstan import Model, MPTError, fit_ml, read_data, refit
from mptstan.errors import MPTWarning
from mptstan.files import read_bytes
from mptstan.io import size

MODEL = Model.parse("old.hit = d\nold.miss = 1 - d\nnew.fa = g\nnew.cr = 1 - g")
NUMBERED = Model.parse("4\n1 2 1-d\n1 1 d\n2 10 1-g\n2 3 g")
EASY = Model.parse("d\n1 - d\n\ng\n1 - g")
VALUES = [[6, 4, 0, 10], [1, 0, 3, 7]]
BARE = "6,4,0,10\n1,0,3,7\n"
HEADER = "hit,miss,fa,cr\n"


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        BARE.replace(",", "\t") + "\n",
        "   6   4   0  10\n   1   0   3   7\n",
        "6\t4 0\t10\n1 0\t\t3\t7\t\n",
        "Study 1 of 2\n\n" + BARE,
        '"V1","V2","V3","V4"\n' + BARE,
        "X4;X3;X2;X1\n10;0;4;6\n7;3;0;1\n",
        '"V1" "V2" "V3" "V4"\n"1" 6 4 0 10\n"2" 1 0 3 7\n',
        ",0,1,2,3\n0,6,4,0,10\n1,1,0,3,7\n",
        "ann 6 4 0 10\nbo 1 0 3 7\n",
    ],
)
def test_columns_without_names_go_by_position_and_say_so(file, text):
    counts = read_data(MODEL, file(text))
    assert counts.values.tolist() == VALUES
    assert "= old.hit, " in counts.notes[-1]


def test_arrays_go_by_position_and_every_result_says_so():
    for data in [np.array(VALUES), pd.DataFrame(VALUES)]:
        fit = fit_ml(MODEL, data, by="row")
        assert fit[0].estimates["d"] == pytest.approx(0.6)
        assert "V1 = old.hit, V2 = old.miss, V3 = new.fa, V4 = new.cr" in str(fit)
    with pytest.warns(MPTWarning, match="by position"):
        refit(MODEL, np.array(VALUES[0]), starts=2)


@pytest.mark.parametrize(
    "text",
    [
        BARE,
        "10,3,2,1\n10,0,4,6\n7,3,0,1\n",
        "id,X10,X3,X2,X1\na,10,0,4,6\nb,7,3,0,1\n",
        "id,hit,miss,fa,cr\n1,6,4,0,10\n2,1,0,3,7\n",
        "age,cat10,cat03,cat02,cat01\n20,10,0,4,6\n31,7,3,0,1\n",
        "@10,@3,@2,@1\n10,0,4,6\n7,3,0,1\n",
    ],
)
def test_numbered_categories_go_by_label_or_else_by_value(file, text):
    frame = read_data(NUMBERED, file(text)).to_frame()
    assert frame[["1.1", "1.2", "2.3", "2.10"]].to_numpy().tolist() == VALUES


def test_names_that_could_be_labels_or_positions_get_a_note(file):
    model = Model.parse("4\n1 1 d\n1 3 1-d\n2 2 g\n2 4 1-g")
    assert "X3 = 1.3" in read_data(model, file("X1,X2,X3,X4\n" + BARE)).notes[0]


def test_counts_that_look_like_labels_stay_counts(file):
    assert len(read_data(MODEL, file("1,2,3,4\n" + BARE)).values) == 3
    assert len(read_data(EASY, file(BARE + "1,2,3,4\n" + BARE)).values) == 5
    assert "is read as the columns' names" in read_data(EASY, file("1,2,3,4\n" + BARE)).notes[0]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ('"V1" "V2" "V3" "V4"\n"1" 2 3 4 5\n"2" 1 0 3 7\n', [2, 3, 4, 5]),
        ("id,hit,miss,fa,cr\n1,4,2,3,17\n2,1,0,3,7\n", [4, 2, 3, 17]),
        ("id,C1,C2,C3,C4\n1,4,2,3,17\n2,1,0,3,7\n", [4, 2, 3, 17]),
        ("name;hit;miss;fa;cr\nann;4;2;3;1\nbo;1;0;3;7\n", [4, 2, 3, 1]),
        (HEADER + "1,2,3,4\n1,0,3,7\n", [1, 2, 3, 4]),
    ],
)
def test_a_header_in_words_wins_over_counts_that_look_like_labels(file, text, first):
    assert read_data(EASY, file(text)).values.tolist() == [first, VALUES[1]]


@pytest.mark.parametrize("above", ["Study 1", "old,old,new,new", "old,,new,"])
def test_labels_below_a_title_or_the_trees_are_the_header(file, above):
    assert read_data(EASY, file(f"{above}\n1,2,3,4\n{BARE}")).values.tolist() == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("NA,NA,NA,NA\n1,2,3,4\n" + BARE, 'line 1, column "V1": the count is missing'),
        ("Data of study 1\n6 4 0 10\n", "If these words are a title"),
        ("1,4,2,3,17\n2,1,0,3,7\n", "5 columns of counts"),
    ],
)
def test_no_row_is_lost_to_counts_that_look_like_labels(file, text, message):
    with pytest.raises(MPTError, match=message):
        read_data(EASY, file(text))


@pytest.mark.parametrize("model", [MODEL, EASY])
@pytest.mark.parametrize(
    "title",
    [
        "# Experiment 1",
        "# Experiment 1 data",
        "# Experiment 1, young adults",
        "# Run 2 of 3\n#\n# 20 old 20 new",
        "Young adults data",
        "Response frequencies here",
        "Counts of the young adults in the study",
        "# hit miss fa cr",
    ],
)
def test_titles_above_counts_between_blanks_are_skipped(file, model, title):
    text = f"{title}\n{BARE.replace(',', ' ')}"
    assert read_data(model, file(text)).values.tolist() == VALUES


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize(("model", "names"), [(MODEL, "cr fa miss hit"), (EASY, "4 3 2 1")])
def test_numpys_header_names_the_columns(tmp_path, separator, model, names):
    path, header = tmp_path / "counts.txt", "Study 1\n" + names.replace(" ", separator)
    np.savetxt(path, np.fliplr(VALUES), delimiter=separator, header=header)
    assert read_data(model, path).values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "# hit miss fa cr\n1 6 4 0 10\n2 1 0 3 7\n",
        "#,hit,miss,fa,cr\n1,6,4,0,10\n2,1,0,3,7\n",
        "# 1,6,4,0,10\nbo,1,0,3,7\n",
        "#1 6 4 0 10\n#2 1 0 3 7\n",
    ],
)
def test_a_number_sign_may_be_a_name_or_in_an_id(file, text):
    assert read_data(MODEL, file(text)).values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "id;hit;miss;fa;cr\n1;6;4;0;10;42\n2;1;0;3;7;38\n",
        "name\thit\tmiss\tfa\tcr\nann\t6\t4\t0\t10\t42\nbo\t1\t0\t3\t7\t38\n",
        "hit miss fa cr\n6 4 0 10 42\n1 0 3 7 38\n",
        '"id";"hit";"miss";"fa";"cr"\n"s1";6;4;0;10;42\n"s2";1;0;3;7;38\n',
        '"hit";"miss";"fa";"cr"\n"6";"4";"0";"10";"42"\n"1";"0";"3";"7";"38"\n',
        '"id","hit","miss","fa","cr","x"\n"1",6,4,0,10,0,5\n"2",1,0,3,7,1,5\n',
    ],
)
def test_a_last_column_without_a_heading_is_not_taken_for_row_names(file, text):
    with pytest.raises(MPTError, match=r"line 2 has . cells, .* last column lack a heading"):
        read_data(MODEL, file(text))


@pytest.mark.parametrize("separator", " ;\t")
def test_rs_row_numbers_may_stand_before_an_id(file, separator):
    text = '"id" "hit" "miss" "fa" "cr"\n"1" 11 6 4 0 10\n"3" 12 1 0 3 7\n'
    counts = read_data(MODEL, file(text.replace(" ", separator)), id="id")
    assert (counts.values.tolist(), counts.row_names().tolist()) == (VALUES, [11, 12])


def test_rs_row_numbers_need_no_quotes_before_counts(file):
    text = "hit miss fa cr\n" + "".join(f"{k} 6 4 0 10\n" for k in range(1, 9))
    assert read_data(MODEL, file(text)).values.tolist() == VALUES[:1] * 8


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "text",
    [
        "hit,miss,fa,cr,age\n6,4,0,10,42\n1,3,7,38\n",
        "hit,miss,fa,cr,age,\n6,4,0,10,42,\n1,3,7,38,\n",
        "hit,miss,fa,cr,age,note\n6,4,0,10,42,late\n1,3,7,38,\n",
        "hit,miss,fa,cr,sex,site\n6,4,0,10,f,Bonn\n1,0,3,7,Bonn\n",
        "id,block,response,rt\n1,1,hit,500\n1,miss,600\n",
    ],
)
def test_a_short_row_shifts_no_cell(file, text, separator):
    with pytest.raises(MPTError, match=r"line 3 has . cells, but the header has .\. Which is"):
        read_data(MODEL, file(text.replace(",", separator)))


@pytest.mark.parametrize(
    "text",
    [
        "hit,miss,fa,cr,note\n6,4,0,10,late\n1,0,3,7\n",
        "hit,miss,fa,cr,sex,note\n6,4,0,10,f,late\n1,0,3,7,f\n",
        "hit,miss,fa,cr,,\n6,4,0,10,,\n1,0,3,7\n",
    ],
)
def test_a_row_may_end_before_a_remark(file, text):
    assert read_data(MODEL, file(text)).values.tolist() == VALUES


def test_a_model_without_names_takes_any_header_in_line_order(file):
    text = "Subject,group,AA,AN,NA,NN\n1,x,6,4,0,10\n2,y,1,0,3,7\n"
    assert read_data(EASY, file(text)).values.tolist() == VALUES
    aged = file(text.replace("group", "age").replace("x", "20").replace("y", "30"))
    with pytest.raises(MPTError, match="5 columns of counts, but the model has 4"):
        read_data(EASY, aged)
    assert read_data(EASY, aged, columns=["AA", "AN", "NA", "NN"]).values.tolist() == VALUES


def test_names_as_r_and_eqn_files_spell_them(file):
    model = Model.parse("a.NA = p\na.no = 1 - p\nb.`false-alarm` = q\nb.no = 1 - q")
    for header in ["NA.,a.no,false.alarm,b.no\n", "NA,A_no,False Alarm,b no\n"]:
        assert read_data(model, file(header + BARE)).values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        '"","hit","miss","fa","cr"\n"ann",6,4,0,10\n"bo",1,0,3,7\n',
        '"hit","miss","fa","cr"\n"ann",6,4,0,10\n"bo",1,0,3,7\n',
        "hit\tmiss\tfa\tcr\nann\t6\t4\t0\t10\nbo\t1\t0\t3\t7\n",
    ],
)
def test_row_names_name_the_people(file, text):
    counts = read_data(MODEL, file(text))
    assert counts.values.tolist() == VALUES
    assert counts.row_names().tolist() == ["ann", "bo"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,6,4,0,10\n2,1,0,3,7\n", "5 columns of counts, but the model has 4"),
        ("6,4\n" + BARE, "line 1 has 2 cells, but most have 4"),
        ("6,4,,\n" + BARE, 'line 1, column "V3": the count is missing'),
        ("NA,NA,NA,3\n" + BARE, 'line 1, column "V1": the count is missing'),
        (BARE + HEADER + BARE, "line 1 holds data, but the header is line 3"),
        ("a,b,c,d\n" + BARE, 'no column for the category "hit"'),
        (HEADER + "6,4,0,10,5\n1,0,3,7,5\n", "line 2 has 5 cells, but the header has 4"),
        ("hit miss fa cr\n6 4 0 10\n1 3 7\n", "line 3 has 3 cells"),
        ('hit,miss,fa,cr,note\n6,4,0,10,"\n1,0,3,7,"\n', "line 2: a quoted cell runs on to line 3"),
        ("id," + HEADER + "Total,7,4,3,17\na,6,4,0,10\nb,1,0,3,7\n", "line 2 holds the totals"),
        (b"\xac\xed\x00\x05sr\x00\x10", "counts.csv is not a text file.*EQN and the data as MDT"),
    ],
)
def test_what_could_be_misread_is_refused(file, text, message):
    with pytest.raises(MPTError, match=message):
        read_data(MODEL, file(text))


def test_lines_are_counted_past_a_cell_of_two_lines(file):
    text = 'note,hit,miss,fa,cr\n"two\nlines",6,4,0,10\n\nx,-1,0,3,7\n'
    with pytest.raises(MPTError, match='line 5, column "hit"'):
        read_data(MODEL, file(text))


def with_x(file, first, second, separator=";"):
    rows = [["x", *HEADER.split(",")], [first, *VALUES[0]], [second, *VALUES[1]]]
    return file("\n".join(separator.join(map(str, row)).strip() for row in rows))


@pytest.mark.parametrize(
    ("first", "second", "separator", "numbers"),
    [
        ("1,200.5", "2,000", ";", [1200.5, 2000]),
        ("1.200,5", "2.000", ";", [1200.5, 2000]),
        ("1,234", "0,5", ";", [1.234, 0.5]),
        ("1.234", "2.500", ",", [1.234, 2.5]),
        ("1'200", "\u22120.765", ",", [1200, -0.765]),
    ],
)
def test_a_columns_other_values_show_what_a_mark_means(file, first, second, separator, numbers):
    table = read_data(MODEL, with_x(file, first, second, separator)).table
    assert table.predictor("x").tolist() == numbers


@pytest.mark.parametrize(("first", "second"), [("1.234", "2.345"), ("1,234", "987")])
def test_an_unclear_mark_is_refused_until_it_is_named(file, first, second):
    path, mark = with_x(file, first, second), first[1]
    with pytest.raises(MPTError, match=r'line 2, column "x": .* may be thousands'):
        read_data(MODEL, path).table.predictor("x")
    assert read_data(MODEL, path, decimal=mark).table.predictor("x")[0] == 1.234
    other = ",.".replace(mark, "")
    assert read_data(MODEL, path, decimal=other).table.predictor("x")[0] == 1234


def test_percentages_are_not_taken_for_a_factor(file):
    text = "x," + HEADER + "".join(f"{k}5%,{k},1,1,1\n" for k in range(1, 9))
    with pytest.raises(MPTError, match='line 2, column "x": "15%" is not a plain number'):
        read_data(MODEL, file(text)).table.predictor("x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_survive_each_encoding(file, encoding):
    text = f"id,{HEADER}J\u00fcrgen\u2019,6,4,0,10\n"
    assert read_data(MODEL, file(text.encode(encoding))).to_frame()["id"][0] == "J\u00fcrgen\u2019"


def test_all_problems_are_listed_with_a_few_of_each_kind(file):
    text = "hit,miss,fa,rc\n" + "-1,1,1,1\n" * 8 + "1,x,0.5,1\n"
    with pytest.raises(MPTError) as error:
        read_data(MODEL, file(text))
    message = str(error.value)
    assert message.count("is negative") == 5
    for part in ['category "cr"', "3 more like", 'line 10, column "miss"', 'line 10, column "fa"']:
        assert part in message


def test_each_limit_is_named(file, monkeypatch):
    path = file(HEADER + BARE * 10)
    with pytest.raises(MPTError, match=r"counts\.csv is past the limit"):
        read_bytes(path, 100)
    monkeypatch.setattr(size, "MAX_CELLS", 50)
    with pytest.raises(MPTError, match="past the limit of 50 cells"):
        read_data(MODEL, path)
    monkeypatch.setattr(size, "MAX_ROWS", 10)
    with pytest.raises(MPTError, match="20 rows, past the limit of 10"):
        read_data(MODEL, path)


def test_a_small_file_does_not_swell_to_a_huge_table(file):
    header = HEADER.strip() + "".join(f",c{k}" for k in range(500))
    with pytest.raises(MPTError, match="line 2 has 4 cells, but the header has 504"):
        read_data(MODEL, file(header + "\n" + BARE * 500))


@pytest.mark.parametrize(
    ("separator", "mark"), [(s, m) for s in ",;\t|" for m in ",;\t| " if s != m]
)
def test_another_separator_inside_a_name_or_a_cell_is_text(file, separator, mark):
    name = f"age{mark}in{mark}years"
    for cell in ["20", f"a{mark}b"]:
        rows = [["id", name, "hit", "miss", "fa", "cr"], *(["p", cell, *v] for v in VALUES)]
        counts = read_data(MODEL, file("\n".join(separator.join(map(str, x)) for x in rows)))
        assert counts.values.tolist() == VALUES
        assert counts.other_columns == ["id", name]
    second = file(f"sex{separator}{name}\nf{separator}20\nm{separator}31\n", "people.csv")
    joined = read_data(MODEL, np.array(VALUES), covariates=second, join="row")
    assert joined.to_frame()[name].tolist() == [20, 31]


def test_uncounted_columns_of_one_name_are_all_kept(file):
    counts = read_data(MODEL, file("note,hit,miss,fa,cr,note\na,6,4,0,10,1\nb,1,0,3,7,2\n"))
    assert counts.to_frame()["note"].to_numpy().tolist() == [["a", 1], ["b", 2]]
