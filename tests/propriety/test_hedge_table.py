"""What `hedge` makes of observations, against scores and ranks that are worked out here."""

import pickle

import numpy as np
import pytest
import xarray as xr
from helpers import close, labelled, refused
from scipy import stats

import forecastverify as fv

RNG = np.random.default_rng(3)
TRUE = RNG.uniform(size=60)
EVENTS = np.where(np.arange(60) == 59, np.nan, RNG.uniform(size=60) < TRUE)
CHANCES = {
    "timid": 0.4 + 0.2 * TRUE,
    "bold": np.clip(TRUE + RNG.normal(0, 0.3, 60), 0.02, 0.98),
    "late": np.where(np.arange(60) < 15, np.nan, np.clip(TRUE + 0.2, 0, 0.99)),
}
MODELS = {name: fv.Binary(p) for name, p in CHANCES.items()}
WEIGHTS = RNG.uniform(size=60)


def absolute(p, y):
    return abs(p - y)


def losses(hedging):
    """By model and case, if these models round their probabilities."""
    return np.array([abs((p.round() if n in hedging else p) - EVENTS) for n, p in CHANCES.items()])


def assert_ranked(table, standing):
    def ranks(hedging):
        return stats.rankdata(standing(losses(hedging)), "min")

    assert table["rank"].values == close(ranks([]))
    assert table.rank_if_all_hedge.values == close(ranks(CHANCES))
    assert table.rank_if_alone.values == close([ranks([n])[i] for i, n in enumerate(CHANCES)])


def test_common_cases(caplog):
    def means(values):
        return np.average(values[:, 15:59], axis=1, weights=WEIGHTS[15:59])

    table = fv.hedge(MODELS, absolute, EVENTS, weights=WEIGHTS).table
    assert table.honest.values == close(means(losses([])))
    assert table.hedged.values == close(means(losses(CHANCES)))
    assert (table.n.values.tolist(), table.n_dropped.values.tolist()) == ([44] * 3, [15, 15, 0])
    assert_ranked(table, means)
    assert (table["rank"] != table.rank_if_alone).any()
    assert "15 of 'timid'" in caplog.text


@pytest.mark.slow
def test_pairwise():
    def skills(values):
        ratios = [[np.nanmean(a + 0 * b) / np.nanmean(b + 0 * a) for b in values] for a in values]
        return stats.gmean(ratios, axis=1)

    table = fv.hedge(MODELS, absolute, EVENTS, cases="pairwise").table
    assert table.n.values.tolist() == [59, 59, 44]
    assert table.honest.values == close(np.nanmean(losses([]), axis=1))
    assert table.relative_honest.values == close(skills(losses([])))
    assert table.relative_hedged.values == close(skills(losses(CHANCES)))
    assert_ranked(table, skills)


@pytest.mark.slow
def test_a_whole_sample_is_scored_on_the_common_cases():
    def errors(p, y):
        return abs(p - y).sum()

    models = {"constant": fv.Binary(1.0), "late": MODELS["late"]}
    result = fv.hedge(models, errors, EVENTS, per_case=False)
    late, hedged = CHANCES["late"][15:59], result.forecasts["late"].probability.values[15:59]
    for column, reports in (("honest", [1, late]), ("hedged", [1, hedged])):
        assert result.table[column].values == close([errors(p, EVENTS[15:59]) for p in reports])
    assert (hedged != late).any()


@pytest.mark.slow
def test_one_forecast_has_no_ranks_and_no_observations_no_table():
    alone = fv.hedge(MODELS["bold"], absolute, EVENTS)
    assert list(alone.table) == ["honest", "hedged", "n"]
    assert alone.table.hedged == close(np.nanmean(losses(["bold"])[1]))
    blind = fv.hedge({"late": fv.Binary(1.0), "bold": MODELS["bold"]}, absolute)
    assert blind.table is None
    assert blind.expected_gain.sel(model="bold") == alone.expected_gain
    assert repr(pickle.loads(pickle.dumps(alone))) == repr(alone)


@pytest.mark.slow
def test_a_dimension_of_models_is_a_dict():
    stacked = fv.Binary(labelled(list(CHANCES.values()), model=list(CHANCES), case=range(60)))
    result, expected = (fv.hedge(one, "brier", EVENTS) for one in (stacked, MODELS))
    xr.testing.assert_identical(result.table, expected.table)
    assert list(result.forecasts) == list(CHANCES)
    with refused("dimension 'model' is in the forecast 'a'"):
        fv.hedge({"a": stacked}, absolute)


@pytest.mark.slow
def test_labels_ties_a_constant_and_a_model_without_cases():
    obs = labelled([1, 0, 1], day=[1, 2, 3])
    models = {
        "a": fv.Binary(labelled([0.6, 0.3], day=[3, 2])),
        "twin": fv.Binary(labelled([0.1, 0.3, 0.6], day=[1, 2, 3])),
        "constant": fv.Binary(0.8),
        "absent": fv.Binary(obs * np.nan),
    }
    result = fv.hedge(models, absolute, obs, weights=labelled([1, 1, 3], day=[1, 2, 3]))
    assert result.table.honest.values == close([0.375, 0.375, 0.35, np.nan])
    assert result.table.hedged.values == close([0, 0, 0.25, np.nan])
    assert result.table["rank"].values == close([2, 2, 1, np.nan])
    assert result.expected_gain.values == close([0.09, 0.088, 0.12, np.nan])
    assert "'a' and 'twin' would each take first place" in " ".join(repr(result).split())


@pytest.mark.slow
def test_a_point_is_ranked_as_it_stands():
    models = {"point": fv.Point([1.0, 2.0]), "members": fv.Ensemble([[0, 1, 5], [1, 2, 3]])}
    result = fv.hedge(models, lambda f, y: f.abs_error(y), [1.5, 2.0], kind="distribution")
    assert result.forecasts["point"] is models["point"]
    assert result.table.hedged.sel(model="point") == 0.25
    assert "point: A single value holds no belief" in repr(result)
    assert "nothing was searched" in repr(fv.hedge(models["point"], absolute))


@pytest.mark.slow
def test_each_variable_is_treated_as_it_would_be_alone():
    rain = xr.DataArray(CHANCES["bold"], dims="day")
    fog = xr.DataArray(np.stack([CHANCES["timid"]] * 2), dims=["site", "day"])
    obs = xr.Dataset({"rain": ("day", EVENTS), "fog": ("day", 1 - EVENTS)})
    models = {
        "both": fv.Binary(xr.Dataset({"rain": rain, "fog": fog})),
        "a": fv.Binary(xr.Dataset({"rain": 1 - rain})),
    }
    weights = xr.DataArray([1, 2], dims="site") * xr.DataArray(WEIGHTS, dims="day")
    result = fv.hedge(models, absolute, obs, weights=weights)
    own = {name: model.sel(variable="rain") for name, model in models.items()}
    alone = fv.hedge(own, absolute, obs.rain, weights=weights.sum("site"))
    xr.testing.assert_allclose(result.table.sel(variable="rain", drop=True), alone.table)
    assert result.expected_gain.dims == ("model", "variable")
    assert result.expected_gain.values[:, 0] == close(alone.expected_gain)
    assert result.table.n.sel(variable="fog").values.tolist() == [118, 0]
    assert result.distortion["a"] == {"rain": alone.distortion["a"]}
    xr.testing.assert_equal(result.forecasts["both"].probability.fog, fog.round())
    assert "Under 'absolute' for fog" in repr(result)
    assert len(result.plot().axes) == 4
    with refused("Pass a Dataset"):
        fv.hedge(models, absolute, obs.rain)


@pytest.mark.slow
def test_variables_of_which_only_one_leaves_its_family():
    def low_counts_narrow(f, y):
        return f.abs_error(y) - f.abs_spread() / 2 * (f.mean() > 10)

    forecast = fv.Poisson(xr.Dataset({"low": 3.0, "high": 40.0}))
    result = fv.hedge(forecast, low_counts_narrow)
    counts = np.arange(40)
    chances = stats.poisson.pmf(counts, 3)
    gain = chances @ abs(counts[:, None] - counts) @ chances - chances @ abs(counts - 3)
    assert result.expected_gain.values == close([gain, 0], 0.01)
    variances = fv.from_dataset(result.forecasts.to_dataset()).var()
    assert [variances.low, variances.high] == close([0, 40], abs=0.02)


@pytest.mark.slow
def test_scores_that_cannot_be_ranked():
    apart = {"a": fv.Binary([0.2, np.nan]), "b": fv.Binary([np.nan, 0.2])}
    with refused('No case was forecast by every model. Pass cases="pairwise"'):
        fv.hedge(apart, "brier", [0, 1])
    with refused("No case has an observation"):
        fv.hedge(apart, "brier", [np.nan, np.nan])
    with refused("ranks by ratios"):
        fv.hedge({"a": fv.Binary(1.0), "b": fv.Binary(0.0)}, "brier", 1, cases="pairwise")
    with refused("point mass cannot be compared"):
        fv.hedge({"a": fv.Normal(0, 1), "b": fv.Normal(0, 1).censor(0)}, "log", [0.0, 1.0])
    with pytest.warns(UserWarning, match="not on equal terms"):
        fv.hedge({"a": fv.Ensemble([1, 2]), "b": fv.Ensemble([1, 2, 3])}, "squared_error", 1.0)


@pytest.mark.slow
def test_the_figure_shows_the_table_and_names_stay_text(tmp_path):
    result = fv.hedge({"<i>$a$": MODELS["bold"]}, absolute, EVENTS)
    left, right = result.plot().axes
    believed, reported = left.lines[0].get_data()
    assert reported == close(believed.round())
    assert right.lines[0].get_xdata() == close([result.table.honest[0], result.table.hedged[0]])
    assert right.get_yticklabels()[0].get_text() == r"<i>\$a\$"
    result.to_html(tmp_path / "page.html")
    for page in (result._repr_html_(), (tmp_path / "page.html").read_text("utf-8")):
        assert "&lt;i&gt;$a$" in page
        assert "<i>" not in page


@pytest.mark.slow
def test_a_reward_is_shown_as_a_loss_and_is_not_sent_to_pairwise(caplog):
    def hits(p, y):
        return y * p / 3

    models = {"a": fv.Binary([0.2, 0.7, np.nan]), "b": fv.Binary([0, 0, 0.5])}
    with caplog.at_level("INFO", "forecastverify"):
        text = repr(fv.hedge(models, hits, [0, 1, 1], higher_is_better=True))
    assert "sign is flipped" in text
    assert "-0.0000" not in text
    assert "were dropped" in caplog.text
    assert "pairwise" not in caplog.text
    with refused("one is -0.1167. Use"):
        fv.hedge(models, hits, [0, 1, 1], higher_is_better=True, cases="pairwise")
