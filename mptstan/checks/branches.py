"""Which branches the trials took: the attribution of responses to processes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from mptstan import settings
from mptstan.checks.blocks import DRAWS, Block, Source
from mptstan.checks.grouping import By, Grouping, index_of, key_columns
from mptstan.checks.routes import Routes
from mptstan.errors import SpecificationError, quoted, suggestion
from mptstan.model import Floats, Ints, Model
from mptstan.results import Fit
from mptstan.results.access import listed
from mptstan.results.intervals import intervals
from mptstan.text import table_text

type Of = Literal["trials", "errors"]


@dataclass(frozen=True, eq=False, repr=False)
class Attribution:
    """The shares of trials, and of errors, that took the branches with each label.

    Attributes
    ----------
    errors
        The categories that count as errors.
    """

    model: Model
    errors: tuple[str, ...]
    _source: Source
    _seed: int

    @property
    def labels(self) -> list[str]:
        """The labels, in the order of the equations, with "unlabelled" last."""
        return list(self._routes.labels)

    def summary(
        self, of: Of = "trials", by: By = None, *, expected: bool = False, probability: float = 0.95
    ) -> pd.DataFrame:
        """Return the group's shares, indexed by (`by`, label). They sum to 1 over the labels.

        Parameters
        ----------
        of
            `"trials"` or `"errors"`.
        by
            `"tree"`, columns that the fit used, or a Series of groups indexed by id.
        expected
            By default, the shares are of the observed trials, pooled, given their responses. If
            true, they are what the parameters lead one to expect, with each person counting once.
        probability
            The mass between `lower` and `upper`.

        Returns
        -------
        pandas.DataFrame
            Each share's posterior `mean`, `sd`, `lower` and `upper`, and the number `n` of trials
            or errors that it is a share of. Where there are none, there is no row. Expected
            shares have `at_means` in place of `n`: their value at the people's posterior means.
        """
        return self._shares(of, self._keys(by), expected, probability)

    def people(
        self, of: Of = "trials", by: By = None, *, expected: bool = False, probability: float = 0.95
    ) -> pd.DataFrame:
        """Return each person's shares as `summary` does, indexed by (id, `by`, label)."""
        ids = self._places.iloc[:, :1]
        keys = pd.concat([ids, self._keys(by).drop(columns=ids.columns, errors="ignore")], axis=1)
        return self._shares(of, keys, expected, probability)

    def __repr__(self) -> str:
        kinds: list[Of] = ["trials", "errors"] if self.errors else ["trials"]
        return "\n\n".join(
            f"Shares of all {of}, given the responses\n{table_text(self.summary(of), 3)}"
            for of in kinds
        )

    @cached_property
    def _routes(self) -> Routes:
        return Routes.of(self.model, self._source.joint)

    @cached_property
    def _places(self) -> pd.DataFrame:
        """The labels of each tree in each cell, tree by tree."""
        labels = self._source.joint.labels
        places = pd.concat([labels] * len(self.model.trees), ignore_index=True)
        trees = np.array(self.model.trees, dtype=object).repeat(len(labels))
        return places if "tree" in places else places.assign(tree=trees)

    def _keys(self, by: By) -> pd.DataFrame:
        return key_columns(self._places, by)

    def _shares(
        self, of: Of, keys: pd.DataFrame, expected: bool, probability: float
    ) -> pd.DataFrame:
        settings.probability("probability", probability)
        if settings.choice("of", of, ("trials", "errors")) == "errors" and not self.errors:
            raise SpecificationError(
                "Say which categories are errors: attribution(fit, errors=[...]), "
                f"from {quoted(self.model.categories)}."
            )
        routes, joint = self._routes, self._source.joint
        groups = Grouping.of(keys)
        tree = self.model.evaluator.tree_of_category[routes.category]
        group = groups.code.reshape(len(self.model.trees), -1)[tree]
        counted = np.array([of == "trials" or c in self.errors for c in self.model.categories])
        chosen = counted[routes.category]
        rows = Grouping.of(
            pd.DataFrame({0: group[chosen].ravel(), 1: routes.label[chosen].repeat(group.shape[1])})
        )
        wholes = Grouping.of(rows.keys[[0]])

        def tallied(amounts: Floats) -> Floats:
            return rows.sum(amounts[chosen].reshape(len(rows.code), -1))

        def shared(tallies: Floats) -> Floats:
            return tallies / np.maximum(wholes.sum(tallies), 1e-300)[wholes.code]

        if expected:
            weights = self._weights(groups)[tree, :, None]
            draws = [shared(tallied(weights * self._expected(b))) for b in self._source.blocks()]
            columns = intervals(np.hstack(draws), probability)
            columns["at_means"] = shared(tallied(weights * self._expected(self._means)))[:, 0]
            kept = wholes.sum(columns["mean"])[wholes.code] > 0
        else:
            rng, draws, total = np.random.default_rng(self._seed), [], np.zeros((len(rows), 1))
            for block in self._source.blocks():
                mean, drawn = self._allocate(block, joint.counts * counted, rng)
                total += tallied(mean)
                draws.append(shared(tallied(drawn)))
            n = wholes.sum(total)[wholes.code, 0] / len(self._source.index)
            columns = intervals(np.hstack(draws), probability)
            columns |= {"mean": shared(total)[:, 0], "n": n.round().astype(np.int64)}
            kept = columns["n"] > 0

        group_of_row, label = rows.keys.to_numpy().T
        order = np.lexsort([label, group_of_row])
        order = order[kept[order]]
        names = np.array(routes.labels, dtype=object)[label[order]]
        index = index_of(groups.keys.iloc[group_of_row[order]], label=names)
        return pd.DataFrame({name: values[order] for name, values in columns.items()}, index)

    def _allocate(
        self, block: Block, counts: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return the trials on each route: expected, summed over draws, and drawn at each draw."""
        routes = self._routes
        given = [routes.given_category(p) for p in routes.probabilities(block.thetas)]
        mean = sum(np.vecdot(p, m.T) for p, m in zip(given, block.shares(), strict=True))
        chances, followed = given[0], block.draw_components(rng).T
        for k, own in enumerate(given[1:], 1):
            np.copyto(chances, own, where=followed == k)
        drawn: Floats = np.zeros(chances.shape)
        for category in np.unique(routes.category):
            cells = np.flatnonzero(counts[:, category])
            place = np.ix_(np.flatnonzero(routes.category == category), cells)
            split = rng.multinomial(
                counts[cells, category, None], np.moveaxis(chances[place], 0, -1)
            )
            drawn[place] = np.moveaxis(split, -1, 0)
        return np.asarray(mean * counts.T[routes.category], dtype=float)[..., None], drawn

    def _expected(self, block: Block) -> Floats:
        pairs = zip(self._routes.probabilities(block.thetas), block.shares(), strict=True)
        return np.asarray(sum(p * share.T for p, share in pairs))

    def _weights(self, groups: Grouping) -> Floats:
        """(trees, cells): shares of a person's trials in the group, equal if they have none."""
        joint = self._source.joint
        trials = self.model.evaluator.totals(joint.counts).T.ravel()
        person = np.tile(joint.person, len(self.model.trees))
        owners = Grouping.of(pd.DataFrame({0: groups.code, 1: person}))
        weights = np.where(owners.sum(trials)[owners.code] > 0, trials, 1)
        return np.reshape(weights / owners.sum(weights)[owners.code], (len(self.model.trees), -1))

    @cached_property
    def _means(self) -> Block:
        """One draw that holds the posterior means, given each component."""
        joint = self._source.joint
        sums: list[Floats] = [np.zeros(1) for _ in joint.populations]
        members = np.zeros((len(joint.ids), len(sums)))
        for block in self._source.blocks():
            members += block.membership.sum(axis=0)
            for k, share in enumerate(block.shares()):
                sums[k] = sums[k] + np.einsum("sc,sck->ck", share, block.thetas[k])
        divisors = np.maximum(members[joint.person], 1e-300)
        thetas = [(total / divisors[:, [k]])[None] for k, total in enumerate(sums)]
        return Block(joint, thetas, members[None] / len(self._source.index))


def attribution(
    fit: Fit,
    errors: str | Iterable[str] | None = None,
    *,
    draws: int = DRAWS,
    seed: settings.Seed = 0,
) -> Attribution:
    """Attribute trials to the model's labelled branches (Lee, Mistry & Menon, 2022).

    Branches without a label are "unlabelled", or go by their component's name in a mixture. In a
    model with no labels at all, each goes by its product, such as `(1 - d) * g`.

    Parameters
    ----------
    fit
        A result of `sample`.
    errors
        The categories that are wrong answers, as `tree.category` or by their bare names.
    draws
        How many of the fit's draws to use.
    seed
        Of the allocation of trials to branches, on which the intervals rest.
    """
    source, model = Source.of(fit).thinned(draws), fit.model
    wrong: set[str] = set()
    for name in [] if errors is None else listed(errors):
        bare = [f"{tree}.{category}" for tree, category in model.cells if category == name]
        found = [name] if name in model.categories else bare
        if not found:
            known = [*model.categories, *(category for _, category in model.cells)]
            raise SpecificationError(
                f'The model has no category "{name}".{suggestion(str(name), known)}'
            )
        if found[1:]:
            raise SpecificationError(f'"{name}" fits each of {quoted(found)}. Name the tree too.')
        wrong.update(found)
    ordered = tuple(name for name in model.categories if name in wrong)
    return Attribution(model, ordered, source, int(settings.generator(seed).integers(2**63)))
