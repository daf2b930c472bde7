"""Which samples to try a whole-sample metric on."""

import numpy as np

from forecastverify._checks import InputError
from forecastverify._numerics.arrays import Array
from forecastverify.propriety._probe import UnsuitableError
from forecastverify.propriety._question import Question
from forecastverify.propriety._searches._base import Search, Searches, spread_over
from forecastverify.propriety._searches._designs import N_SCREENED, Counted, Design, Drawn
from forecastverify.propriety._searches._games import DrawGame, Game, ValueGame
from forecastverify.propriety._searches._samples import SampleSearch

MOST_CASES = 10_000
# Limits on the number of samples: to list them by choice, to list them at all, and to count them.
_FEW, _MOST_LISTED, _MOST_COUNTED = 81, 1024, 3000
# Roughly how many calls of the metric one search may take; more, at a size that the user chose.
_CALLS, _CALLS_IF_CHOSEN = 2500, 16000
_EVENT_RANGES = [(0.12, 0.83), (0.37, 0.46), (0.07, 0.23), (0.56, 0.93), (0.47, 0.54), (0.81, 0.88)]
_BASE_RATES = [0.3, 0.02, 0.95, 0.05, 0.1, 0.47, 0.7]


def in_samples(
    question: Question, game: Game, given: Array | None, *, drawn: bool, only_few: bool = False
) -> Searches:
    """Every sample of a few cases; and larger samples by counting or, with `drawn`, at random."""
    size, n_cases = len(game.outcomes), question.n_cases

    def searches(*designs: Design) -> list[Search]:
        return [_search(question, game, design, given) for design in designs]

    def listed(*counts: int) -> list[Search]:
        found = []
        for design in (Counted((1,) * n, size, question.rng) for n in counts):
            found += [usual := _search(question, game, design, given)]
            has_gaps = usual.failure_on(question.probe) is None and usual.remark
            if has_gaps and given is None and design.n_cases > 2 and design.n_cases >= size:
                found += [_search(question, game, design, None, never_alike=True)]
        return found

    if isinstance(game, DrawGame):
        n = n_cases or 2
        exact = listed(n) if (size * game.n_ensembles) ** n <= 20 * _MOST_LISTED else []
        return Searches(exact, [], exact)
    if n_cases and (question.dependent or size**n_cases <= _FEW):
        if size**n_cases > _MOST_LISTED:
            raise InputError(
                f"{n_cases} dependent cases with {size} outcomes have more than {_MOST_LISTED:,} "
                "samples, which is the limit. Use fewer cases or outcomes."
            )
        exact = listed(n_cases)
        return Searches(exact, [], exact)

    small = [] if n_cases else listed(*{2: (4, 2), 3: (3, 2)}.get(size, (2,)))
    if small and only_few:
        return Searches(small, [], small)
    designs = _counted_designs(question, game)
    large = [one for one in searches(*designs) if not _depends_on_order(question, one)]
    if len(large) < max(len(designs), 2):
        n = n_cases or 100
        if size**n <= _MOST_LISTED:
            large += listed(n)
        elif drawn or n_cases:
            groups = _halves(n) if size == 2 or n_cases else (n,)
            large += searches(Drawn(groups, size, question.rng))
    return Searches(small + large, [], small or large)


def _counted_designs(question: Question, game: Game) -> list[Counted]:
    n_cases, size, groups = question.n_cases, len(game.outcomes), list[tuple[int, ...]]()
    if n_cases:
        groups = [(n_cases,), _halves(n_cases)]
    elif size <= 3:
        groups = [(20,), (10, 10), (100,)] if size == 2 else [(10 if game.reports_chances else 20,)]
    designs = [Counted(sizes, size, question.rng) for sizes in groups]
    return [design for design in designs if design.n_samples <= _MOST_COUNTED // (size - 1) ** 2]


def swaps_and_ties(question: Question, game: Game) -> Search:
    """A light search on more values, where laws can share two moments or cross each other."""
    size, n = len(game.outcomes), question.n_cases or 2
    is_few = size**n <= _FEW
    design = (
        Counted((1,) * n, size, question.rng) if is_few else Drawn(_halves(n), size, question.rng)
    )
    count = 60 if is_few and not game.reports_chances else 2
    truths = _in_hundredths(
        question.rng.dirichlet(np.ones(size), (count, len(design.sizes))), question.rng
    )
    return SampleSearch(question.probe, game, design, truths, only_swaps=True)


def on_two_values(question: Question, game: Game, n_cases: int) -> list[Search]:
    """With two outcomes, a sample of any size can be counted, so the smallest gain shows."""
    design = Counted((n_cases,), 2, question.rng)
    levels = game.summary.crucial_levels if isinstance(game, ValueGame) else np.empty(0)
    beside = levels[:, None] + np.outer(np.minimum(levels, 1 - levels), [-0.01, 0.01])
    lower = np.append([0.83, 0.28], spread_over(list(beside), 2) if len(levels) else [])
    if design.n_samples > _MOST_COUNTED or isinstance(game, DrawGame):
        return []
    return [
        SampleSearch(question.probe, game, design, np.column_stack([lower, 1 - lower])[:, None])
    ]


def _halves(n: int) -> tuple[int, int]:
    return n // 2, n - n // 2


def _depends_on_order(question: Question, search: Search) -> bool:
    return isinstance(search.failure_on(question.probe), UnsuitableError)


def _search(
    question: Question,
    game: Game,
    design: Design,
    given: Array | None,
    *,
    never_alike: bool = False,
) -> Search:
    n_groups, size = len(design.sizes), len(game.outcomes)
    if given is None:
        truths = _truths(game, n_groups, question.rng)
    elif n_groups == 1:
        truths = np.array(spread_over(list(np.unique(given, axis=0)), 12))[:, None]
    else:
        rows = np.unique(given, axis=0)
        picks = question.rng.integers(len(rows), size=(6 if len(rows) > 1 else 1, n_groups))
        picks[0] = np.linspace(0, len(rows) - 1, n_groups).round()  # cases as unlike as can be
        truths = rows[picks]
    if never_alike:
        # The usual gap in a metric is where all outcomes are the same. Now that cannot happen.
        truths = truths * (1 - np.eye(n_groups, size))
        truths /= truths.sum(axis=-1, keepdims=True)
    is_summed = isinstance(design, Counted) and not design.screens_by_chance
    n_samples = design.n_samples if is_summed else N_SCREENED  # type: ignore[attr-defined]
    is_listed = n_groups == design.n_cases
    calls = _CALLS_IF_CHOSEN if question.n_cases else _CALLS
    is_cheap = n_samples <= 16 or (size, n_groups) == (2, 1)
    count = max(calls // (n_samples * 4 * size * min(n_groups, 2)), 3 if n_samples <= _FEW else 1)
    dependent = question.dependent and is_listed
    kept = truths if is_cheap else truths[:count]
    return SampleSearch(question.probe, game, design, kept, dependent=dependent)


def _truths(game: Game, n_groups: int, rng: np.random.Generator) -> Array:
    """Cases that differ much and cases that are alike, off every level that a metric may use."""
    size = len(game.outcomes)
    if size == 2:
        events = [np.linspace(*ends, n_groups).round(2) for ends in _EVENT_RANGES]
        chances = np.array(events) if n_groups > 1 else np.array(_BASE_RATES)[:, None]
        return np.stack([1 - chances, chances], axis=-1)
    shapes = rng.dirichlet(np.ones(size), (6, n_groups))
    shapes[1::2] = 0.8 * shapes[1::2, :1] + 0.2 * shapes[1::2]
    shapes[0] = 0.2 * shapes[0] + 0.8 * np.linspace(1.6, 0.4, size) / size
    truths = _in_hundredths(shapes, rng)
    if isinstance(game, ValueGame) and len(levels := game.summary.crucial_levels):
        # Honest quantiles leave out an outcome only if it is rarer than the level.
        tails = 0.8 * np.minimum(levels[0], 0.3), 0.8 * np.minimum(1 - levels[-1], 0.3)
        inner = np.full(size - 2, (1 - sum(tails)) / (size - 2))
        truths[2] = np.hstack([tails[0], inner, tails[1]])
    return truths


def _in_hundredths(shapes: Array, rng: np.random.Generator) -> Array:
    """In parts of 101, so that no cumulative probability is a round level."""
    parts = max(101, 10 * shapes.shape[-1] + 1)
    return (rng.multinomial(parts - shapes.shape[-1], shapes) + 1) / parts
