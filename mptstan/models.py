"""Standard models by name. Printing one shows its equations and its citation."""

import os
from collections.abc import Callable

from mptstan.errors import FileError, suggestion
from mptstan.files import PathLike
from mptstan.model import Model


def one_high_threshold() -> Model:
    """Old items are recognised (`r`) or guessed to be old (`b`); new items are only guessed.

    Blackwell (1963), Journal of the Optical Society of America, 53, 129-160.
    """
    return Model.parse("""
        # One-high-threshold model (Blackwell, 1963)
        old.hit = r + (1 - r) * b
        old.miss = (1 - r) * (1 - b)
        new.false_alarm = b
        new.correct_rejection = 1 - b
    """)


def two_high_threshold(*, restricted: bool = True) -> Model:
    """Items are detected as old (`Do`) or as new (`Dn`), or else guessed to be old (`g`).

    Snodgrass & Corwin (1988), Journal of Experimental Psychology: General, 117, 34-50.

    Parameters
    ----------
    restricted
        Set `Do = Dn = d`, without which one condition does not identify the model.
    """
    old, new = ("d", "d") if restricted else ("Do", "Dn")
    return Model.parse(f"""
        # Two-high-threshold model (Snodgrass & Corwin, 1988)
        old.hit = {old} + (1 - {old}) * g
        old.miss = (1 - {old}) * (1 - g)
        new.false_alarm = (1 - {new}) * g
        new.correct_rejection = {new} + (1 - {new}) * (1 - g)
    """)


def pair_clustering(*, restricted: bool = True) -> Model:
    """Word pairs are clustered (`c`) and retrieved (`r`), or recalled word by word (`u`).

    Batchelder & Riefer (1986), British Journal of Mathematical and Statistical Psychology, 39,
    129-149.

    Parameters
    ----------
    restricted
        Set `a = u`: single words are recalled as well as unclustered ones.
    """
    model = Model.parse("""
        # Pair clustering (Batchelder & Riefer, 1986)
        pairs.adjacent = c * r
        pairs.apart = (1 - c) * u^2
        pairs.one = 2 * (1 - c) * u * (1 - u)
        pairs.none = c * (1 - r)  [retrieval failure]
        pairs.none = (1 - c) * (1 - u)^2  [storage failure]
        single.yes = a
        single.no = 1 - a
    """)
    return model.restrict("a = u") if restricted else model


def source_monitoring(*, restricted: bool = True) -> Model:
    """Item memory (`D`), source memory (`d`), guessing "old" (`b`) and source A (`a`, `g`).

    A category is the true source (A, B or N for new), then the answer. Bayen, Murnane &
    Erdfelder (1996), Journal of Experimental Psychology: Learning, Memory, and Cognition, 22,
    197-215.

    Parameters
    ----------
    restricted
        Use submodel 4, with one `D`, one `d` and `a = g`. The full model is not identified.
    """
    model = Model.parse("""
        # Two-high-threshold source monitoring (Bayen, Murnane & Erdfelder, 1996)
        A.AA = D1 * d1 + D1 * (1 - d1) * a + (1 - D1) * b * g
        A.AB = D1 * (1 - d1) * (1 - a) + (1 - D1) * b * (1 - g)
        A.AN = (1 - D1) * (1 - b)
        B.BA = D2 * (1 - d2) * a + (1 - D2) * b * g
        B.BB = D2 * d2 + D2 * (1 - d2) * (1 - a) + (1 - D2) * b * (1 - g)
        B.BN = (1 - D2) * (1 - b)
        N.NA = (1 - D3) * b * g
        N.NB = (1 - D3) * b * (1 - g)
        N.NN = D3 + (1 - D3) * (1 - b)
    """)
    return model.restrict("D3 = D2 = D1", "d2 = d1", "a = g") if restricted else model


def process_dissociation() -> Model:
    """A controlled process (`C`) decides; where it fails, an automatic one (`A`) may.

    Jacoby (1991), Journal of Memory and Language, 30, 513-541.
    """
    return Model.parse("""
        # Process dissociation (Jacoby, 1991)
        inclusion.yes = C + (1 - C) * A
        inclusion.no = (1 - C) * (1 - A)
        exclusion.yes = (1 - C) * A
        exclusion.no = C + (1 - C) * (1 - A)
    """)


def quad() -> Model:
    """Association (`AC1`, `AC2`), detection (`D`), overcoming bias (`OB`) and guessing (`G`).

    For an implicit association test in which `target1` is associated with `positive` words and
    `target2` with `negative` ones. `G` is guessing the key of the positive words. One `OB` serves
    all stimuli of the incompatible block; published variants differ in this.
    Conrey, Sherman, Gawronski, Hugenberg & Groom (2005), Journal of Personality and Social
    Psychology, 89, 469-487.
    """
    lines = ["# Quad model (Conrey, Sherman, Gawronski, Hugenberg & Groom, 2005)"]
    stimuli = {"target1": "AC1", "target2": "AC2", "positive": "AC1", "negative": "AC2"}
    for block in ["compatible", "incompatible"]:
        for stimulus, ac in stimuli.items():
            tree = f"{block}_{stimulus}"
            swapped = block == "incompatible" and stimulus.startswith("target")
            right, wrong = ("G", "(1 - G)") if (ac == "AC1") != swapped else ("(1 - G)", "G")
            if block == "compatible":
                lines += [f"{tree}.correct = {ac}"]
            else:
                lines += [f"{tree}.correct = {ac} * D * OB"]
                lines += [f"{tree}.error = {ac} * D * (1 - OB) + {ac} * (1 - D)"]
            lines += [f"{tree}.correct = (1 - {ac}) * D + (1 - {ac}) * (1 - D) * {right}"]
            lines += [f"{tree}.error = (1 - {ac}) * (1 - D) * {wrong}"]
    return Model.parse("\n".join(lines))


def cni() -> Model:
    """Moral judgements follow consequences (`C`), norms (`N`) or a preference for inaction (`I`).

    A tree is the kind of norm, then whether the action's benefits are greater or smaller than
    its costs. Gawronski, Armstrong, Conway, Friesdorf & Hütter (2017), Journal of Personality
    and Social Psychology, 113, 343-376.
    """
    return Model.parse("""
        # CNI model (Gawronski, Armstrong, Conway, Friesdorf & Hütter, 2017)
        proscriptive_greater.action = C + (1 - C) * (1 - N) * (1 - I)
        proscriptive_greater.inaction = (1 - C) * N + (1 - C) * (1 - N) * I
        proscriptive_smaller.action = (1 - C) * (1 - N) * (1 - I)
        proscriptive_smaller.inaction = C + (1 - C) * N + (1 - C) * (1 - N) * I
        prescriptive_greater.action = C + (1 - C) * N + (1 - C) * (1 - N) * (1 - I)
        prescriptive_greater.inaction = (1 - C) * (1 - N) * I
        prescriptive_smaller.action = (1 - C) * N + (1 - C) * (1 - N) * (1 - I)
        prescriptive_smaller.inaction = C + (1 - C) * (1 - N) * I
    """)


def prospective_memory(*, g: float | None = 0.1, c: float | None = 0.5) -> Model:
    """Preparatory attention (`P`), target recognition (`M`) and the ongoing task (`C1`, `C2`).

    Smith & Bayen (2004), Journal of Experimental Psychology: Learning, Memory, and Cognition,
    30, 756-777.

    Parameters
    ----------
    g, c
        The probabilities of guessing "target" and "match". They are fixed to identify the model:
        set them to your design's shares of targets and of matches. `None` leaves one free.
    """
    lines = ["# Event-based prospective memory (Smith & Bayen, 2004)"]
    for item in ["target", "nontarget"]:
        hit, rejection = ("P * M + ", "") if item == "target" else ("", "P * M + ")
        ongoing = f"({rejection}P * (1 - M) * (1 - g) + (1 - P))"
        lines += [
            f"{item}_match.match = {ongoing} * (C1 + (1 - C1) * c)",
            f"{item}_match.nonmatch = {ongoing} * (1 - C1) * (1 - c)",
            f"{item}_match.target = {hit}P * (1 - M) * g",
            f"{item}_nonmatch.match = {ongoing} * (1 - C2) * c",
            f"{item}_nonmatch.nonmatch = {ongoing} * (C2 + (1 - C2) * (1 - c))",
            f"{item}_nonmatch.target = {hit}P * (1 - M) * g",
        ]
    lines += [f"{name} = {value}" for name, value in [("g", g), ("c", c)] if value is not None]
    return Model.parse("\n".join(lines))


def r_model() -> Model:
    """Use of the recognition heuristic (`r`), and the validity of recognition (`a`),
    knowledge (`b`) and guessing (`g`).

    A tree is how many of two objects are recognised. Hilbig, Erdfelder & Pohl (2010), Journal of
    Experimental Psychology: Learning, Memory, and Cognition, 36, 123-134.
    """
    return Model.parse("""
        # r-model of the recognition heuristic (Hilbig, Erdfelder & Pohl, 2010)
        both.correct = b
        both.false = 1 - b
        neither.correct = g
        neither.false = 1 - g
        one.recognized_correct = r * a + (1 - r) * b * a
        one.recognized_false = r * (1 - a) + (1 - r) * (1 - b) * (1 - a)
        one.unrecognized_false = (1 - r) * (1 - b) * a
        one.unrecognized_correct = (1 - r) * b * (1 - a)
    """)


def two_back() -> Model:
    """Encoding and updating (`alpha`), following memory (`delta`) and guessing "no" (`gamma`).

    A tree is how far back the stimulus was last seen. Lee, Mistry & Menon (2022), Computational
    Brain & Behavior, 5, 261-278.
    """
    return Model.parse("""
        # 2-back model (Lee, Mistry & Menon, 2022)
        new.new_yes = 1 - gamma
        new.new_no = gamma
        lag1.lag1_yes = alpha * (1 - delta)  [inhibitory failure]
        lag1.lag1_yes = (1 - alpha) * (1 - gamma)  [encoding failure]
        lag1.lag1_no = alpha * delta  [correct processing]
        lag1.lag1_no = (1 - alpha) * gamma  [encoding failure]
        lag2.lag2_yes = alpha^2 * delta  [correct processing]
        lag2.lag2_yes = alpha * (1 - alpha) * (1 - delta)
        lag2.lag2_yes = (1 - alpha) * (1 - gamma)  [encoding failure]
        lag2.lag2_no = alpha^2 * (1 - delta)  [incorrect inhibition]
        lag2.lag2_no = alpha * (1 - alpha) * delta  [incorrect binding]
        lag2.lag2_no = (1 - alpha) * gamma  [encoding failure]
        lag3.lag3_yes = alpha^3 * (1 - delta)  [inhibitory failure]
        lag3.lag3_yes = 2 * alpha^2 * (1 - alpha) * delta  [incorrect binding]
        lag3.lag3_yes = alpha * (1 - alpha)^2 * (1 - delta)
        lag3.lag3_yes = (1 - alpha) * (1 - gamma)  [encoding failure]
        lag3.lag3_no = alpha^3 * delta  [correct processing]
        lag3.lag3_no = 2 * alpha^2 * (1 - alpha) * (1 - delta)
        lag3.lag3_no = alpha * (1 - alpha)^2 * delta
        lag3.lag3_no = (1 - alpha) * gamma  [encoding failure]
    """)


BY_NAME: dict[str, Callable[[], Model]] = {
    make.__name__: make
    for make in [
        one_high_threshold,
        two_high_threshold,
        pair_clustering,
        source_monitoring,
        process_dissociation,
        quad,
        cni,
        prospective_memory,
        r_model,
        two_back,
    ]
}
"""The built-in models under the names that the command line takes."""


def read_or_built_in(source: PathLike, folder: PathLike = "") -> Model:
    """Read a model's file, whose path starts from `folder`, or else take the built-in model."""
    name = os.fspath(source).casefold().replace("-", "_")
    path = os.path.join(folder, source)  # noqa: PTH118
    if os.path.exists(path) and not os.path.isdir(path):  # noqa: PTH110, PTH112
        return Model.read(path)
    if name in BY_NAME:
        return BY_NAME[name]()
    raise FileError(
        f"{path} is neither a file nor a built-in model.{suggestion(name, BY_NAME)}\n"
        f"  The built-in models are {', '.join(BY_NAME)}."
    )
