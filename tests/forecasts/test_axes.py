"""Dimensions given as an axis, or as a list, against the same data with one named dimension."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, refused, scored

import forecastverify as fv

RANDOM = np.random.default_rng(0)
SQUARE, Y = RANDOM.normal(size=(4, 4)), RANDOM.normal(size=4)
DRAWS = xr.DataArray(
    RANDOM.normal(size=(2, 3, 4)),
    {"chain": ["b", "a"], "draw": [10, 20, 30]},
    ("chain", "draw", "case"),
)
WEIGHTS = DRAWS.copy(data=RANDOM.uniform(size=DRAWS.shape))
BOTH = ["chain", "draw"]


def crps_by_definition(members, weights=1.0):
    """Of members by cases, against Y."""
    x = np.reshape(np.asarray(members), (-1, 4))
    w = np.broadcast_to(weights, np.shape(members)).reshape(-1, 4)
    w = w / w.sum(axis=0)
    pairs = (w[:, None] * w * abs(x[:, None] - x)).sum(axis=(0, 1))
    return (w * abs(x - Y)).sum(axis=0) - pairs / 2


@pytest.mark.parametrize("axis", [0, -2, np.int64(0), [0]])
@pytest.mark.parametrize(
    "wrap",
    [np.array, np.ndarray.tolist, pd.DataFrame, lambda x: xr.DataArray(x, dims=("m", "case"))],
)
def test_members_in_rows(wrap, axis):
    assert scored(fv.Ensemble(wrap(SQUARE), axis), Y, "crps") == close(crps_by_definition(SQUARE))


@pytest.mark.parametrize("axis", [1, -1])
def test_members_in_columns(axis):
    assert scored(fv.Ensemble(SQUARE.T, axis), Y, "crps") == close(crps_by_definition(SQUARE))


def test_plain_weights_are_laid_out_as_the_members_are():
    weights = abs(SQUARE)
    for given, full in ((weights, weights), (weights[0], weights[0, :, None])):
        forecast = fv.Ensemble(SQUARE, 0, weights=given)
        assert scored(forecast, Y, "crps") == close(crps_by_definition(SQUARE, full))


def test_columns_label_the_cases_if_members_are_in_rows():
    forecast = fv.Ensemble(pd.DataFrame({"a": [1, 3], "b": [5, 5]}), 0)
    scores = fv.score(forecast, pd.Series({"b": 4, "a": 2}), "crps")
    assert scores.to_series().to_dict() == {"a": 0.5, "b": 1}


def test_rows_that_are_named_as_the_members_draw_a_warning():
    frame = pd.DataFrame(np.zeros((5, 2))).rename_axis("member")
    with pytest.warns(UserWarning, match="member_dim=0"):
        fv.Ensemble(frame)
    assert [fv.Ensemble(frame, axis).sizes["case"] for axis in (0, 1)] == [2, 5]


def test_an_axis_of_a_dataset_is_one_dimension_in_every_variable():
    array = xr.DataArray(SQUARE, dims=("run", "case"))
    assert fv.Ensemble(xr.Dataset({"u": array, "v": array}), 0).member_dim == "run"
    with refused("'run' for 'u', 'case' for 'v'"):
        fv.Ensemble(xr.Dataset({"u": array, "v": array.T}), 0)


@pytest.mark.parametrize(
    ("member_dim", "message"),
    [
        (True, "member_dim=True is not valid"),
        (np.False_, "not valid"),
        (0.0, "not valid"),
        ([], "not valid"),
        ({"chain", "draw"}, "not valid"),
        (3, "from -3 to 2"),
        ([0, -3], "twice"),
    ],
)
@pytest.mark.parametrize("members", [DRAWS, DRAWS.values, DRAWS.to_dataset(name="x")])
def test_values_that_are_no_dimension(members, member_dim, message):
    with refused(message):
        fv.Ensemble(members, member_dim)


def test_axes_that_cannot_be_told_apart():
    with refused("other axes"):
        fv.Ensemble(DRAWS.values, 0)
    with refused(r"member_dim=\[0, 1\]"):
        fv.Ensemble(DRAWS.values, BOTH)
    with refused("no dimension 'run'"):
        fv.Ensemble(DRAWS, ["chain", "run"])
    with refused("both"):
        fv.Ensemble(DRAWS.values, 2, vector_dim=-1)
    with refused("Cannot tell which of 'chain', 'draw'"):
        fv.Ensemble(DRAWS, BOTH, weights=[1, 2])
    with refused("category_dim=.* is not valid"):
        fv.Categorical(DRAWS, BOTH)


@pytest.mark.parametrize(
    ("order", "member_dim", "vector_dim"),
    [((1, 0, 2), 0, "site"), ((1, 0, 2), 0, -1), ((2, 0, 1), "member", 0), ((1, 2, 0), 0, 1)],
)
def test_vectors_along_any_axis(order, member_dim, vector_dim):
    x, y = DRAWS.values, SQUARE[:2]
    forecast = fv.Ensemble(x.transpose(order), member_dim, vector_dim=vector_dim)
    assert scored(forecast, y, "energy") == close(
        scored(fv.Ensemble(x, vector_dim="v"), y, "energy")
    )


SHARES = RANDOM.dirichlet(np.ones(4), 4)
RISING = np.cumsum(SHARES, axis=1)
OTHER_KINDS = {
    "categories": lambda turn, dim: fv.Categorical(turn(SHARES), dim, ordered=True),
    "quantiles": lambda turn, dim: fv.Quantiles(turn(RISING), dim, levels=[0.1, 0.4, 0.6, 0.9]),
    "cdf": lambda turn, dim: fv.GriddedCDF(turn(RISING), dim, grid=range(4), ends="mass"),
    "density": lambda turn, dim: fv.GriddedDensity(
        turn(np.eye(4)[[1, 2, 1, 1]]), dim, grid=range(4)
    ),
    "bins": lambda turn, dim: fv.Histogram(turn(SHARES), turn(np.arange(5) + Y[:, None]), dim),
    "components": lambda turn, dim: fv.Mixture(
        [fv.Normal(n, 1) for n in range(4)], turn(SHARES), component_dim=dim
    ),
}


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_every_constructor_takes_an_axis(kind):
    build, rule = OTHER_KINDS[kind], "wis" if kind == "quantiles" else "crps"
    forecast = fv.from_dataset(build(np.transpose, 0).to_dataset())
    assert scored(forecast, range(4), rule) == close(scored(build(np.array, "x"), range(4), rule))
    with refused("=True is not valid"):
        build(np.array, True)


@pytest.mark.parametrize(
    ("members", "member_dim"),
    [
        (DRAWS, BOTH),
        (DRAWS, ("draw", "chain")),
        (DRAWS.drop_vars(BOTH), [0, "draw"]),
        (DRAWS.values, [0, 1]),
        (DRAWS.rename(draw="member"), ["chain", "member"]),
        (DRAWS.expand_dims("run").stack(both=BOTH), ["run", "both"]),
    ],
)
def test_several_member_dimensions(members, member_dim):
    forecast = fv.Ensemble(members, member_dim)
    assert scored(forecast, Y, "crps") == close(crps_by_definition(DRAWS))


@pytest.mark.parametrize("dims", [["chain"], ["draw"], BOTH, ["case", "draw"], [*BOTH, "case"]])
def test_weights_along_any_of_them_go_by_label(dims):
    weights = WEIGHTS.sum([dim for dim in DRAWS.dims if dim not in dims])
    shuffled = weights.isel(dict.fromkeys(BOTH, slice(None, None, -1)), missing_dims="ignore").T
    expected = crps_by_definition(DRAWS, weights.broadcast_like(DRAWS))
    assert scored(fv.Ensemble(DRAWS, BOTH, weights=shuffled), Y, "crps") == close(expected)


def test_plain_weights_for_several_dimensions():
    w = WEIGHTS.values
    for given, full in ((w, w), (w[..., 0], w[..., :1]), (w[..., 0].ravel(), w[..., :1])):
        forecast = fv.Ensemble(DRAWS.values, [0, 1], weights=given)
        assert scored(forecast, Y, "crps") == close(crps_by_definition(DRAWS, full))


def test_stacked_members_stay_lazy_and_can_be_stored(tmp_path):
    forecast = fv.Ensemble(DRAWS.chunk(draw=2, case=2), BOTH, weights=WEIGHTS.chunk(chain=1))
    assert fv.score(forecast, Y, "crps").chunks
    forecast.to_dataset().to_netcdf(tmp_path / "f.nc")
    stored = fv.from_dataset(xr.load_dataset(tmp_path / "f.nc"))
    for twin in (forecast, stored, pickle.loads(pickle.dumps(stored)), stored.chunk(case=1)):
        assert scored(twin, Y, "crps") == close(crps_by_definition(DRAWS, WEIGHTS))
    assert stored.sel(chain="a").members.size == 12


@pytest.mark.parametrize(
    ("how", "indexers"),
    [
        ("sel", {"chain": "a"}),
        ("sel", {"chain": ["a", "b"], "draw": slice(20, None)}),
        ("sel", {"draw": 19, "method": "nearest"}),
        ("isel", {"chain": 0, "draw": [2, 0]}),
        ("isel", {"draw": slice(1, None), "case": slice(None)}),
    ],
)
def test_stacked_members_can_be_selected(how, indexers):
    forecast = getattr(fv.Ensemble(DRAWS, BOTH, weights=WEIGHTS), how)(**indexers)
    members, weights = (getattr(array, how)(**indexers) for array in (DRAWS, WEIGHTS))
    assert scored(forecast, Y, "crps") == close(crps_by_definition(members, weights))


def test_stacked_members_in_the_other_verbs():
    stacked, flat = fv.Ensemble(DRAWS, BOTH), fv.Ensemble(DRAWS.values.reshape(6, 4).T)
    for verb in (
        lambda f: fv.score(f.smooth(), Y, "log"),
        lambda f: fv.expected_score(f, f, "crps"),
        lambda f: fv.compare({"a": f, "b": flat}, Y, "crps").mean().score,
        lambda f: fv.calibration.rank_histogram(f, Y).to_dataarray(),
        lambda f: fv.risk.linear_pool({"a": f, "b": flat}).mean(),
    ):
        assert verb(stacked).values == close(verb(flat).values)
    both = fv.Ensemble(xr.Dataset({"u": DRAWS, "v": DRAWS.T}), BOTH).isel(case=slice(None))
    assert fv.score(both, xr.Dataset(dict.fromkeys("uv", ("case", Y))), "crps").v.values == close(
        crps_by_definition(DRAWS)
    )


def test_a_mixture_over_chains_and_draws():
    scale = xr.DataArray([1.0, 2.0], {"chain": ["b", "a"]})
    weights = xr.DataArray([0.25, 0.75], {"chain": ["a", "b"]})
    density = np.exp(-(((Y - DRAWS) / scale) ** 2) / 2) / scale / np.sqrt(2 * np.pi)
    for dims in (BOTH, [0, 1]):
        forecast = fv.Mixture(fv.Normal(DRAWS, scale), weights, component_dim=dims)
        expected = (density.mean("draw") * weights).sum("chain")
        assert fv.from_dataset(forecast.to_dataset()).pdf(Y).values == close(expected.values)
    by_chain = fv.Mixture(fv.Normal(DRAWS, scale), component_dim=0)
    assert by_chain.mean().values == close(DRAWS.mean("chain").values)


STACKED = [fv.Ensemble(DRAWS, BOTH), fv.Mixture(fv.Normal(DRAWS, 1), component_dim=BOTH)]


@pytest.mark.parametrize("forecast", STACKED)
def test_observations_may_not_have_a_stacked_dimension(forecast):
    with refused("'chain' is in the observations, but it lies within each case"):
        fv.score(forecast, DRAWS.isel(draw=0, drop=True), "crps")
    with refused("'draw' is in the truth"):
        fv.expected_score(forecast, fv.Normal(DRAWS.isel(chain=0, drop=True), 1), "crps")


@pytest.mark.parametrize(
    ("how", "chosen"), [("sel", {"chain": "a"}), ("sel", {"draw": [10, 20]}), ("isel", {"draw": 0})]
)
def test_a_mixture_refuses_to_lose_stacked_components(how, chosen):
    with refused("Select from their parameters"):
        getattr(STACKED[1], how)(**chosen)
    assert STACKED[1].isel(case=1).mean().item() == close(DRAWS[..., 1].mean())


def test_axes_that_differ_between_variables():
    data = xr.Dataset({"x": DRAWS, "y": DRAWS.transpose("draw", "chain", "case")})
    with refused("joins 'chain', 'draw' in 'x' but 'draw', 'chain' in 'y'"):
        fv.Ensemble(data, [0, 1])
    assert fv.score(fv.Ensemble(data, BOTH).sel(variable="y"), Y, "crps").values == close(
        crps_by_definition(DRAWS)
    )
