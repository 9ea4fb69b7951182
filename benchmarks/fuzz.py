"""Fuzz one parser with atheris: `python benchmarks/fuzz.py PARSER SECONDS [CORPUS_FOLDER]`.

PARSER is model, restrictions, formula, prior, table or mdt. Any error but `MPTError` stops the
run, and so does a result that does not read back from its own text.
"""

import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mptstan"]):
    from mptstan.errors import MPTError
    from mptstan.families.formula import Formula, label
    from mptstan.io import read_data, write_data
    from mptstan.model import Model
    from mptstan.priors import Prior

COINS = Model.parse(
    "\n".join(f"t{k}.x = {n}\nt{k}.y = 1 - {n}" for k, n in enumerate(["a", "b", "c", "x.1"]))
)
RECOGNITION = Model.parse("old.hit = d\nold.miss = 1 - d\nnew.fa = g\nnew.cr = 1 - g")
NUMBERED = Model.parse("d\n1 - d\n\ng\n1 - g")
SCRATCH = tempfile.TemporaryDirectory()
SEEDS = {
    "model": [
        "# Title\nt.x = a * b [one]\nt.y = 1 - a*b\n`u v`.1 = c^2\n`u v`.2 = 1 - c**2\nc = s * a",
        "t.x = 1/3 * (a + b) + .33\nt.y = (2 - a - b) / 3\na < b < 0.5",
        "3\nt x a\nt y (1-a)*b\nt y (1-a)*(1-b)\nsome remark",
        'Title\n"1" "NA" "a(1-b)"\n1 2 a*b\n1 2 1-a\n2 2 0.333\n2 3 .667\n===',
        "# one\nd + (1-d)*g\n(1-d)*(1-g)\n\n# two\n2*g*(1-g)\ng^2 + (1-g)^2 # rest",
        "t ; x ; a ; mu\nt ; y ; 1-a ; mu",
        "a b 0 1 2",
    ],
    "restrictions": [
        "a = b = c",
        "a = 0.5; b = s * c # note",
        '"a=b"\nc=FE',
        "a < b <= `x.1` < 1/2\nc > .2",
        "0.5 = a, b = 1 - c^2",
    ],
    "formula": [
        "a + b ~ x * (y + z) + (1 + x | item)",
        "`a b` ~ C(g):log(x) + I(x^2) + sqrt(z) + (1 | id)",
    ],
    "prior": ["Normal(0, 1)", "half_student_t(3, 2.5e-1)", "Dirichlet(1, 2, 3)", "Uniform()"],
    "table": [
        "id,age,hit,miss,fa,cr\n007,1.5,6,4,0,10\n012,NA,1,0,3,7\n",
        'A title\n\n"";"old.hit";"Miss";"fa";"cr";"x"\n"a";1.200;4;0;10;0,5\n"b";1;0;3;7;1 200\n',
        "6 4 0 10\n1\t0 3 7\n",
        "subj\ttree\tcat\trt\ns1\told\thit\t512\ns1\tnew\tcr\t430\ns2\told\tmiss\t700\n",
        "subj,tree,cat\n0,0,0\n0,1,3\n1,0,1\n",
        "id,cat,a,b\n1,hit,6,4\n1,miss,0,10\n2,hit,1,0\n2,miss,3,7\n",
        "# Study 1\n# cat4 cat3 cat2 cat1\n6 4 0 10\n1 0 3 7\n",
        '"id" "a" "b" "c" "d"\n"1" 7 6 4 0 10\n"2" 8 1 2 3 4\n',
        "id,hit,miss,fa,cr,note\n"
        + "a,1,2,3,4\n" * 5
        + "Sum,5,9,15,20,x\nMean,1,2,3,5\nN,5,5,5,4\n",
    ],
    "mdt": [
        "One\nhit 6\nmiss 4\nfa 0\ncr 10\n===\nTwo\n# a note\nhit;1\nmiss;9\nfa;3\ncr;7\n====\n",
        "dataset 1\n1 6\n2 4\n3 0\n4 10\n",
    ],
}
TOKENS = [*"()[]`#^*+-/=<>;,.~|:\"'", "(1-a)", "1e-300", "1e999", "^100", "0.333", "nan", "#| "]


def check_written(model):
    assert Model.parse(model.to_tree()) == model
    assert model.orders or Model.parse(model.to_eqn()) == model
    assert sorted(model.unnamed_columns) == sorted(model.categories)
    model.to_latex()
    model.identifiability()


def check_formula(formula):
    for term in formula.terms:
        label(term)


def check_prior(prior):
    assert Prior.parse(repr(prior)) == prior


def read_file(name, text):
    path = Path(SCRATCH.name, name)
    path.write_bytes(text.encode())
    try:
        return read_data(RECOGNITION, path)
    except MPTError:
        return read_data(NUMBERED, path)


def check_counts(name, counts):
    path = Path(SCRATCH.name, name)
    try:
        counts.to_frame()
        write_data(counts.model, counts, path)
    except MPTError:
        return  # Further columns may share a name with a category.
    assert read_data(counts.model, path).values.tolist() == counts.values.tolist()


PARSERS = {
    "model": (Model.parse, check_written),
    "restrictions": (COINS.restrict, check_written),
    "formula": (Formula.parse, check_formula),
    "prior": (Prior.parse, check_prior),
    "table": (partial(read_file, "in.csv"), partial(check_counts, "out.csv")),
    "mdt": (partial(read_file, "in.mdt"), partial(check_counts, "out.mdt")),
}


def main(name, seconds, folder=None):
    parse, check = PARSERS[name]

    def one(data):
        result = None
        with suppress(MPTError):
            result = parse(data.decode(errors="replace"))
        if result is not None:
            check(result)

    with SCRATCH as scratch:
        corpus = Path(folder or Path(scratch, "corpus"))
        corpus.mkdir(exist_ok=True)
        for k, seed in enumerate(SEEDS[name]):
            (corpus / f"seed{k}").write_text(seed)
        words = Path(scratch, "words")
        escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in TOKENS)
        words.write_text("".join(f'"{token}"\n' for token in escaped))
        options = [f"-max_total_time={seconds}", f"-dict={words}", "-max_len=400", "-timeout=120"]
        atheris.Setup([sys.argv[0], str(corpus), *options, "-print_final_stats=1"], one)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
