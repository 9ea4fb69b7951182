"""The benchmark's trees, written by hand for the Python peers."""

import pandas as pd


def source_monitoring(theta):
    D, d, b, g = (theta[:, k] for k in range(4))
    guess_a = (1 - D) * b * g
    guess_b = (1 - D) * b * (1 - g)
    miss = (1 - D) * (1 - b)
    unsure = D * (1 - d)
    return [
        {"EE": D * d + unsure * g + guess_a, "EU": unsure * (1 - g) + guess_b, "EN": miss},
        {"UE": unsure * g + guess_a, "UU": D * d + unsure * (1 - g) + guess_b, "UN": miss},
        {"NE": guess_a, "NU": guess_b, "NN": D + miss},
    ]


def two_back(theta):
    g, a, d = (theta[:, k] for k in range(3))
    guess = (1 - a) * (1 - g)
    yes = {
        "new": 1 - g,
        "lag1": a * (1 - d) + guess,
        "lag2": a**2 * d + a * (1 - a) * (1 - d) + guess,
        "lag3": a**3 * (1 - d) + 2 * a**2 * (1 - a) * d + a * (1 - a) ** 2 * (1 - d) + guess,
    }
    return [{f"{case}_yes": p, f"{case}_no": 1 - p} for case, p in yes.items()]


def pair_clustering(theta):
    c, r, u = (theta[:, k] for k in range(3))
    pairs = {"E1": c * r, "E2": (1 - c) * u**2, "E3": 2 * (1 - c) * u * (1 - u)}
    return [pairs | {"E4": c * (1 - r) + (1 - c) * (1 - u) ** 2}, {"F1": u, "F2": 1 - u}]


def cni(theta):
    C, N, inaction = (theta[:, k] for k in range(3))
    norm, act = (1 - C) * N, (1 - C) * (1 - N) * (1 - inaction)
    return binary([C + act, act, C + norm + act, norm + act])


def quad(theta):
    AC1, D, G, AC2, OB = (theta[:, k] for k in range(5))
    right, left = D + (1 - D) * G, D + (1 - D) * (1 - G)
    first, second = AC1 + (1 - AC1) * right, AC2 + (1 - AC2) * left
    pairs = [(AC1, left), (AC2, right), (AC1, right), (AC2, left)]
    incompatible = [AC * D * OB + (1 - AC) * unbiased for AC, unbiased in pairs]
    return binary([first, second, first, second, *incompatible])


def binary(chances):
    return [{f"t{k}_yes": p, f"t{k}_no": 1 - p} for k, p in enumerate(chances)]


JOBS = {
    "arnold": (source_monitoring, 4),
    "source_monitoring": (source_monitoring, 4),
    "two_back": (two_back, 3),
    "pair_clustering": (pair_clustering, 3),
    "cni": (cni, 3),
    "quad": (quad, 5),
}


def load(job, path):
    """Return the tree, its number of parameters, the table and the z-scored predictors."""
    tree, n_parameters = JOBS[job]
    table = pd.read_csv(path)
    x = table.filter(regex=r"^x\d$")
    return tree, n_parameters, table, ((x - x.mean()) / x.std()).to_numpy(dtype=float)


def recognition(theta, old):
    """Return the probability of answering "old", where `old` is 1 for an old item."""
    d, g = theta[:, 0], theta[:, 1]
    return old * d + (1 - d) * g


def load_crossed(path):
    """Return each trial's person and item by number, whether the item is old, and the answer."""
    table = pd.read_csv(path)
    levels = {name: pd.factorize(table[name])[0] for name in ["participant", "item"]}
    old, said_old = (table["hit"] + table[other] for other in ["miss", "false_alarm"])
    return levels, old.to_numpy(), said_old.to_numpy()
