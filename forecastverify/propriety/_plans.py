"""Which searches to run for each kind of forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws import EnsembleLaw, Kind, Law
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import (
    Binary,
    Categorical,
    Forecast,
    Parameters,
    form_of,
    law_of,
    taken_as_exact,
)
from forecastverify.propriety._categories import CategorySearch
from forecastverify.propriety._densities import DensitySearch
from forecastverify.propriety._games import (
    AtomGame,
    CategoryGame,
    DrawGame,
    Game,
    ValueGame,
    VectorGame,
)
from forecastverify.propriety._probe import InconclusiveError, Probe, require_repeatable
from forecastverify.propriety._samples import SampleSearch
from forecastverify.propriety._search import Search, Setting
from forecastverify.propriety._values import ValueSearch
from forecastverify.rules.internal import Target

_CATEGORY_COUNTS = (3, 2, 5)
_COUNT_GRIDS = ([0, 1, 2], [0, 1, 2, 3, 4], [0, 3, 10, 40])
_MEMBER_VALUES = ([0, 1], [0, 1, 3], [-1.5, 0.3, 1, 6])
_POSITIVE_VALUES = [1.0, 2, 4, 8, 16]
_SIGNED_VALUES = [-3.1, -1.2, -0.3, 0.0, 0.45, 1.3, 2.9]
_SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]
_MOST_GIVEN_VALUES = 12
_MOST_SAMPLES = 1024


@dataclass(frozen=True)
class Plan:
    """A metric, and everything that the user said about it."""

    probe: Probe
    kind: Kind
    truths: list[Forecast] | None
    setting: Setting
    rng: np.random.Generator
    n_categories: int | None
    n_members: int | None
    n_components: int | None
    n_cases: int | None
    levels: tuple[float, ...] | None
    target: Target | None
    fair: bool
    dependent: bool

    def searches(self) -> list[Search]:
        if not self.probe.rule.traits.per_case:
            return self._sample_searches()
        if self.kind == "distribution":
            mixtures = list(map(Parameters.of, self.truths)) if self.truths else None
            return [DensitySearch(self.probe, self.setting, mixtures)]
        games = self._games()
        if self.kind in ("point", "quantiles"):
            return [
                ValueSearch(
                    self.probe,
                    game,
                    self.rng,
                    given,
                    levels=self._levels(),
                    thorough=place == 0 or bool(self.truths),
                )
                for place, (game, given) in enumerate(games)
                if isinstance(game, ValueGame)
            ]
        of_an_event = self._sees_one_event([game for game, _ in games])
        return [
            CategorySearch(self.probe, game, self.rng, given, of_an_event=of_an_event)
            for game, given in games
        ]

    def _sample_searches(self) -> list[Search]:
        searches: list[Search] = []
        for game, given in self._games(small=True)[: None if self.truths else 1]:
            size = len(game.outcomes)
            usual = (
                (2,) if size > 3 or isinstance(game, DrawGame) else (4, 2) if size == 2 else (3, 2)
            )
            for n_cases in (self.n_cases,) if self.n_cases else usual:
                if size**n_cases > _MOST_SAMPLES:
                    raise InputError(
                        f"{n_cases} cases with {size} outcomes make {size**n_cases:,} samples, "
                        f"and the limit is {_MOST_SAMPLES:,}. Use fewer cases or outcomes."
                    )
                searches.append(
                    SampleSearch(
                        self.probe, game, n_cases, self.rng, dependent=self.dependent, given=given
                    )
                )
        return searches

    def _levels(self) -> Sequence[float]:
        match self.target:
            case "median":
                return (0.5,)
            case ("quantile", float() as level):
                return (level,)
        return self.levels or ()

    def _games(self, small: bool = False) -> list[tuple[Game, Array | None]]:
        """Each game, with the user's truths in it if there are any."""
        if self.truths:
            return self._games_of(self.truths)
        games: list[Game]
        match self.kind:
            case "binary":
                games = [CategoryGame(Binary(0.5))]
            case "categorical":
                sizes = (self.n_categories,) if self.n_categories else _CATEGORY_COUNTS
                games = [CategoryGame(Categorical(np.full(k, 1 / k), ordered=True)) for k in sizes]
            case "multivariate":
                games = [
                    VectorGame(self.setting.location + self.setting.scale * p)
                    for p in self._points()
                ]
            case "counts":
                grids = [
                    np.unique(np.maximum(np.rint(v), 0))
                    for v in self.setting.supports(*_COUNT_GRIDS)
                ]
                games = [AtomGame(grid) for grid in grids if len(grid) > 1] or [
                    AtomGame(np.arange(3))
                ]
            case "point" | "quantiles":
                games = [self._on_values(values) for values in self._value_supports(small)]
            case _:
                standard = _MEMBER_VALUES[self.kind == "distribution" :]
                games = [self._on_values(values) for values in self.setting.supports(*standard)]
        return self._affordable([(game, None) for game in games])

    def _affordable(
        self, games: list[tuple[Game, Array | None]]
    ) -> list[tuple[Game, Array | None]]:
        kept = [
            pair for pair in games if not isinstance(pair[0], DrawGame) or pair[0].is_small_enough
        ]
        if not kept:
            raise InconclusiveError(
                f"There are too many ensembles of {self.n_members} members to list. Audit fewer "
                "members, or truths on fewer values."
            )
        return kept

    def _points(self) -> list[Array]:
        d = self.n_components or 2
        square = [np.array(_SQUARE, float)] if d == 2 else []
        sizes = [(5, d)] if self.n_components else [(5, 2), (6, 3)]
        return [*square, *(self.rng.normal(size=size).round(1) for size in sizes)]

    def _value_supports(self, small: bool) -> list[Array]:
        if small:
            return self.setting.supports([1, 2, 5])
        positive, *others = self.setting.supports(_POSITIVE_VALUES, _SIGNED_VALUES)
        # A loss for positive data, such as a deviance, is not judged outside its domain.
        trial = self._on_values(others[0])
        rows = others[0][:, None] + 0 * trial.honest(np.eye(len(others[0]))[0])
        try:
            in_domain = bool(np.isfinite(trial.losses(Probe(self.probe.rule), rows)).all())
        except InputError:
            in_domain = False
        return [positive, *others[not in_domain :], 1e-3 * positive, 1e3 * positive]

    def _on_values(self, values: Array) -> Game:
        if self.kind in ("point", "quantiles"):
            return ValueGame(
                values, self.target, None if self.kind == "point" else np.sort(self.levels or ())
            )
        if self.kind == "ensemble" and self.n_members:
            return DrawGame(values, self.n_members, self.fair, self._reads_member_order())
        return AtomGame(values, as_members=self.kind == "ensemble")

    def _games_of(self, truths: list[Forecast]) -> list[tuple[Game, Array | None]]:
        if self.kind in ("binary", "categorical"):
            groups: dict[tuple[Any, ...], list[Any]] = {}
            for truth in truths:
                categories = form_of(truth).categories
                groups.setdefault(() if categories is None else (*categories,), []).append(truth)
            return [
                (
                    game := CategoryGame(taken_as_exact(group[0])),
                    np.array([game.row_of(t) for t in group]),
                )
                for group in groups.values()
            ]
        if self.kind == "multivariate":
            pairs = [law_of(truth).stated_vectors() for truth in truths]
            return [(VectorGame(points[p > 0]), p[p > 0][None]) for points, p in pairs]
        most = 3 if self.n_members or not self.probe.rule.traits.per_case else _MOST_GIVEN_VALUES
        tables = [_as_atoms(law_of(truth), most) for truth in truths]
        return self._affordable(
            [(self._on_values(values), chances[None]) for values, chances in tables]
        )

    def _reads_member_order(self) -> bool:
        size, probe = (4, self.n_members or 1), self.probe
        members = self.setting.location + self.setting.scale * np.random.default_rng(0).integers(
            0, 4, size
        )
        y = np.full(4, self.setting.location + self.setting.scale)
        call = probe if probe.rule.traits.per_case else probe.sample
        plain, again, *shuffled = (
            call(EnsembleLaw(x, fair=self.fair), y)
            for x in (
                members,
                members,
                members[:, ::-1],
                np.roll(members, 1, axis=1),
                np.sort(members),
            )
        )
        require_repeatable(np.asarray(plain), np.asarray(again))
        return not np.allclose(
            np.array(shuffled),
            plain,
            rtol=1e-9,
            atol=1e-12 * np.nanmax(np.abs(plain), initial=0),
            equal_nan=True,
        )

    def _sees_one_event(self, games: list[Game]) -> bool:
        """Whether a metric of random members tells outcomes apart only by one yes-or-no event."""
        kinds = [
            np.unique(g.table(self.probe), axis=1).shape[1]
            for g in games
            if isinstance(g, DrawGame)
        ]
        return max(kinds, default=0) == 2 and max(len(game.outcomes) for game in games) > 2


def _as_atoms(law: Law, most: int) -> tuple[Array, Array]:
    """A truth's own values and their probabilities or, if they are too many, some quantiles."""
    values = np.unique(law.landmarks())
    values = values[np.isfinite(values)]
    values = values[law.mass(values) > 0]
    if 1 < len(values) <= most and law.mass(values).sum() > 1 - 1e-6:
        return values, law.mass(values) / law.mass(values).sum()
    # Unequal shares, so that no usual level falls exactly between two values.
    edges = np.linspace(0, 1, most + 1) ** 1.07
    values, which = np.unique(law.quantile((edges[1:] + edges[:-1]) / 2), return_inverse=True)
    if len(values) == 1:
        return np.append(values, values + max(1, abs(values[0]))), np.array([1.0, 0.0])
    return values, np.bincount(which, np.diff(edges))
