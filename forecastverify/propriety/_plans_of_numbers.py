"""Which searches to run when the outcome is a number."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from forecastverify._checks import InputError
from forecastverify._laws import EnsembleLaw
from forecastverify._numerics.arrays import Array
from forecastverify.forecasts import Parameters
from forecastverify.propriety import _truths
from forecastverify.propriety._plans_of_samples import in_samples, swaps_and_ties
from forecastverify.propriety._probe import Probe, require_repeatable
from forecastverify.propriety._question import Question
from forecastverify.propriety._searches._base import Search, Searches, spread_over
from forecastverify.propriety._searches._blends import Blend
from forecastverify.propriety._searches._categories import FULL_EFFORT, CategorySearch
from forecastverify.propriety._searches._densities import DensitySearch
from forecastverify.propriety._searches._games import AtomGame, DrawGame, Game, ValueGame
from forecastverify.propriety._searches._simulation import Delivery, SimulatedSearch
from forecastverify.propriety._searches._truth import coarse_versions
from forecastverify.propriety._searches._values import Summarised, ValueSearch, truths_on

_MEMBER_VALUES = ([0.0, 1], [0.0, 1, 3], [-1.5, 0.3, 1, 6])
_POSITIVE_VALUES = [1.0, 2, 4, 8, 16]
_SIGNED_VALUES = [-3.1, -1.2, -0.3, 0.0, 0.45, 1.3, 2.9]
_WIDE_VALUES = [0.5, 4, 25, 110, 600]
_AROUND_A_BREAK = [-0.7, 0.0, 0.4]
_USUAL_SAMPLE = 100
_COARSE = "The truth shown has a few values only, and resembles one of those given."


def of_densities(question: Question) -> Searches:
    setting = question.setting
    if not question.per_case:
        supports = [setting.placed(_MEMBER_VALUES[1]), *setting.around_breaks(_AROUND_A_BREAK)]
        return _in_samples(question, AtomGame, supports, setting.placed(_POSITIVE_VALUES))
    if given := _truths.given_or_family(question):
        return _under_given(question, given)
    here = setting.location, setting.scale
    sizes = (3, 7) if setting.takes_integrals else (3, 7, 11)
    blends = [Blend(size, *here) for size in sizes]
    blends += [
        Blend(3, at + side * unit, unit) for at, unit in setting.frames() for side in (-7, 7)
    ]
    blends += [Blend(7, *frame) for frame in setting.frames()]
    search = partial(DensitySearch, question.probe, rivals=question.rivals)
    scope = "normal mixtures of many shapes and scales"
    groups = [list(map(question.truth, group)) for group in _truths.normal_mixtures(setting)]
    usual = [search(groups, scope=scope, blends=blends)]
    far = [
        [question.truth(one, sparse=True) for one in group]
        for group in _truths.far_normal_mixtures(setting)
    ]
    if setting.needs_positive:
        positive = _truths.positive_laws(setting)
        return _under_given(question, positive, "gamma and lognormal laws")
    return Searches(usual, [search(far, scope=scope, thorough=False)], usual)


def of_counts(question: Question) -> Searches:
    """Counts are contiguous, because a local rule sets each beside its neighbours."""
    setting = question.setting
    first = max(round(setting.location), 0)
    grids = [first + np.arange(3.0), max(first - 2, 0) + np.arange(7.0)]
    grids += [np.arange(5.0) + max(round(at) - 2, 0) for at in setting.breaks]
    if not question.per_case:
        return _in_samples(question, AtomGame, [grids[0], *grids[2:]], first + np.arange(5.0))
    if given := _truths.given_or_family(question):
        return _under_given(question, given)
    exact = [CategorySearch(question.probe, AtomGame(grid), question.rng) for grid in grids]
    laws = _under_given(question, _truths.count_laws(setting), "Poisson and negative binomial laws")
    # A metric that sums over a fixed range of counts is blind beyond it, to no one's harm.
    return Searches([*exact, *laws.plausible], [], exact[: 2 + len(setting.thresholds)])


def of_values(question: Question) -> Searches:
    setting, summary, probe = question.setting, question.summary, question.probe
    assert summary
    game_on = partial(ValueGame, summary=summary)

    def in_domain(*supports: Array) -> list[Array]:
        return [values for values in supports if _is_in_domain(question, game_on(values))]

    if not question.per_case:
        supports = [setting.placed([1, 2, 5]), *in_domain(*setting.around_breaks(_AROUND_A_BREAK))]
        return _in_samples(question, game_on, supports, setting.placed(_POSITIVE_VALUES))

    def under_laws(laws: list[Parameters], scope: str) -> Search:
        truths = list(map(question.truth, laws))
        return ValueSearch(
            probe, summary, lambda: [[Summarised.of(t, summary) for t in truths]], scope
        )

    def on(values: Array, *, thorough: bool = False) -> Search:
        game = game_on(values)
        return ValueSearch(
            probe, summary, partial(truths_on, game, question.rng, thorough=thorough), game.scope
        )

    if given := _truths.given_or_family(question):
        search = under_laws(given, _scope_of_given(question))
        return Searches([search], [], [search])
    positive = setting.placed(_POSITIVE_VALUES)
    usual = in_domain(positive, setting.placed(_SIGNED_VALUES))
    far = in_domain(1e-3 * positive, 1e3 * positive, setting.placed(_WIDE_VALUES))
    first, *others = usual or in_domain(-positive[::-1]) or far or [positive]
    near = in_domain(*setting.around_breaks([-1.6, *_AROUND_A_BREAK, 1.3]))
    plausible = [on(first, thorough=True), *map(on, others + near)]
    remote = [on(values) for values in far if values is not first]
    if usual and summary.target != "mode":
        laws = (
            _truths.continuous_laws(setting) if len(usual) > 1 else _truths.positive_laws(setting)
        )
        remote.append(under_laws(laws, "continuous laws"))
    return Searches(plausible, remote, plausible[:1])


def of_ensembles(question: Question) -> Searches:
    setting = question.setting
    supports = [*map(setting.placed, _MEMBER_VALUES), *setting.around_breaks(_AROUND_A_BREAK)]
    given = _truths.given_or_family(question)
    if not question.n_members:
        games: list[tuple[Game, Array | None]] = [
            (AtomGame(x, as_members=True), None) for x in supports
        ]
        if given:
            truths = (question.truth(one, sparse=True) for one in given)
            games = [(AtomGame(t.nodes, as_members=True), t.weights[None]) for t in truths]
        searches = [
            CategorySearch(question.probe, game, question.rng, rows) for game, rows in games
        ]
        return Searches(searches, [], searches)

    is_ordered = _reads_member_order(question)
    game_on = partial(
        DrawGame, n_members=question.n_members, fair=question.fair, ordered=is_ordered
    )
    if not question.per_case:
        return _in_samples(question, game_on, [supports[0], *setting.around_breaks([-0.7, 0.4])])
    pairs = _coarse(question, given, 3) if given else [(values, None) for values in supports]
    draws = [(game_on(values), rows) for values, rows in pairs]
    draws = [(game, rows) for game, rows in draws if game.is_small_enough]
    of_an_event = _sees_one_event(question.probe, [game for game, _ in draws])
    remark = "It sees only whether one event happens, and was judged on that event." * of_an_event
    exact = [
        CategorySearch(
            question.probe, game, question.rng, rows, effort=FULL_EFFORT / 4, remark=remark
        )
        for game, rows in draws
    ]
    simulated = _simulated(question)
    if pairs and not draws:
        simulated.doubt = (
            f"There are too many ensembles of {question.n_members} members to list, and a "
            "simulation found no gain. Audit fewer members."
        )
    ties = [] if of_an_event else exact
    if given:
        return Searches([simulated], _remarked(exact), ties)
    return Searches(exact, [simulated], ties)


def _under_given(question: Question, laws: list[Parameters], scope: str = "") -> Searches:
    """Laws with parameters are moved by those. A list of values is moved by its weights."""
    truths, probe, rng = list(map(question.truth, laws)), question.probe, question.rng
    listed = [truth for truth in truths if truth.is_a_list]
    exact = [CategorySearch(probe, AtomGame(t.nodes), rng, t.weights[None]) for t in listed]
    others = [truth for truth in truths if not truth.is_a_list]
    if not others:
        return Searches(exact, [], exact)
    blends, grids = [], []
    if others[0].law.kind == "counts" and not question.family:
        values = np.arange(7.0) + max(round(others[0].centre) - 3, 0)
        grids = [CategorySearch(probe, AtomGame(values), rng, np.full((1, 7), 1 / 7))]
    elif not question.family:
        blends = [Blend.within(others[0], size) for size in (3, 7, 11)]
    search = DensitySearch(
        probe,
        [[truth] for truth in others],
        question.rivals,
        scope or _scope_of_given(question),
        are_given=bool(question.truths),
        one_by_one=True,
        blends=blends,
    )
    return Searches([search, *exact], [], [search, *exact, *grids])


def _in_samples(
    question: Question,
    game_on: Callable[[Array], Game],
    supports: Sequence[Array],
    more_values: Array | None = None,
) -> Searches:
    """Exactly, on a few values; and by simulation, under the truths as they are."""
    given, simulated = _truths.given_or_family(question), _simulated(question)
    pairs = _coarse(question, given, 3)[:4] if given else [(values, None) for values in supports]
    parts = [
        in_samples(question, game_on(values), rows, drawn=False, only_few=place > 0)
        for place, (values, rows) in enumerate(pairs)
    ]
    exact = Searches.joined(parts)
    if given and more_values is not None:
        more_values = next((values for values, _ in _coarse(question, given, 5)), None)
    light = [] if more_values is None else [swaps_and_ties(question, game_on(more_values))]
    ties = [*exact.ties, *light, *[simulated] * bool(question.family)]
    if given:
        return Searches([simulated], _remarked(exact.plausible), ties)
    return Searches(exact.plausible, [*light, simulated], ties)


def _simulated(question: Question) -> Search:
    setting, given = question.setting, _truths.given_or_family(question)
    laws = (
        _truths.count_laws(setting)[-2:]
        if question.kind == "counts"
        else _truths.continuous_laws(setting)
    )
    if question.summary and not setting.location:
        laws = _truths.positive_laws(setting)[:1]  # where every loss of a point is defined
    n_cases = None if question.per_case else question.n_cases or _USUAL_SAMPLE
    delivery = Delivery(question.summary, question.n_members or 0, question.fair, n_cases)
    truths = list(map(question.truth, given or laws))
    truths = spread_over(truths, 12 if question.truths else 3)
    scope = _scope_of_given(question) if given else "laws with parameters"
    return SimulatedSearch(question.probe, truths, question.rivals, delivery, question.rng, scope)


def _scope_of_given(question: Question) -> str:
    return "those given" if question.truths else "members of the family"


def _coarse(
    question: Question, laws: list[Parameters], size: int
) -> list[tuple[Array, Array | None]]:
    """Sums are exact where a simulation is blunt. But a law on a few values is of no family."""
    some = [] if question.family else spread_over(laws, 6)
    versions = (coarse_versions(law.law(), size, question.setting.breaks) for law in some)
    return [(values, chances[None]) for version in versions for values, chances in version]


def _remarked(searches: Sequence[Search]) -> Sequence[Search]:
    for search in searches:
        search.of_its_examples = _COARSE
    return searches


def _is_in_domain(question: Question, game: ValueGame) -> bool:
    """A loss for positive data, such as a deviance, is not judged on negative data."""
    probe, size = Probe(question.probe.rule, question.probe.budget), len(game.outcomes)
    try:
        rows = game.honest(np.eye(size))
        if game.summary.levels is None and (
            rows.shape[1] > 1 or rows[:, 0].tolist() != game.outcomes.tolist()
        ):
            rows = game.honest(0.5 * np.eye(size) + 0.5 / size)  # a variance of 0 is no fair test
    except InputError:
        return False
    if question.per_case:
        return bool(np.isfinite(game.losses(probe, rows)).all())
    cases = np.arange(question.n_cases or size) % size
    return bool(np.isfinite(game.sample_losses(probe, rows[cases], cases[None, ::-1])).all())


def _reads_member_order(question: Question) -> bool:
    probe, setting, n_cases = question.probe, question.setting, question.n_cases or 4
    frames = [(setting.location, setting.scale), *setting.frames()]
    steps = np.random.default_rng(0).integers(-2, 3, (n_cases, question.n_members or 1))

    def losses(pattern: Array) -> Array:
        found = []
        for at, scale in frames:
            law = EnsembleLaw(
                at + scale * (pattern + 2 * (at == setting.location)), fair=question.fair
            )
            y = at + scale * (1.0 - np.arange(n_cases) % 2 / 2)
            found.append(probe(law, y) if question.per_case else probe.samples(law, y[None]))
        return np.hstack(found)

    with probe.strictly():
        plain = losses(steps)
    require_repeatable(plain, losses(steps))
    shuffled = [losses(x) for x in (steps[:, ::-1], np.roll(steps, 1, axis=1), np.sort(steps))]
    size = np.abs(plain[np.isfinite(plain)]).max(initial=0.0)
    return not np.allclose(shuffled, plain, rtol=1e-6, atol=1e-7 * size, equal_nan=True)


def _sees_one_event(probe: Probe, games: list[DrawGame]) -> bool:
    """Whether a metric of random members tells outcomes apart only by one yes-or-no event."""
    kinds = [np.unique(game.table(probe), axis=1).shape[1] for game in games]
    return max(kinds, default=0) == 2 and max(len(game.outcomes) for game in games) > 2
