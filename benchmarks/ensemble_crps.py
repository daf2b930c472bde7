"""The ensemble CRPS beside its peers: `python benchmarks/ensemble_crps.py`."""

import argparse
import warnings
from collections.abc import Callable
from itertools import product

import numpy as np
import numpy.typing as npt
import xarray as xr
from measure import measure, print_row, print_setting

import forecastverify as fv

with warnings.catch_warnings(action="ignore"):
    import properscoring
    import scores.probability
    import scoringrules
    import xskillscore

PACKAGES = ["forecastverify", "scoringrules", "properscoring", "xskillscore", "scores"]


def contenders(members: xr.DataArray, obs: xr.DataArray) -> dict[str, Callable[[], npt.ArrayLike]]:
    """One call of each package. Of scoringrules' two backends, the faster is reported."""
    x, y, axis = members.to_numpy(), obs.to_numpy(), members.dims.index("member")
    return {
        "forecastverify": lambda: fv.score(fv.Ensemble(members), obs, "crps"),
        "scoringrules numba": lambda: scoringrules.crps_ensemble(
            y, x, axis, estimator="qd", backend="numba"
        ),
        "scoringrules numpy": lambda: scoringrules.crps_ensemble(
            y, x, axis, estimator="qd", backend="numpy"
        ),
        "properscoring": lambda: properscoring.crps_ensemble(y, x, axis=axis),
        "xskillscore": lambda: xskillscore.crps_ensemble(obs, members, dim=[]),
        "scores": lambda: scores.probability.crps_for_ensemble(
            members, obs, "member", preserve_dims="all"
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=400_000)
    parser.add_argument("--members", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    warnings.filterwarnings("ignore", "Passing backend=", DeprecationWarning)
    print_setting([*PACKAGES, "numpy", "numba"])
    print(
        f"{options.cases:,} cases of {options.members}: time (extra memory over the input's size)\n"
    )
    print_row(["type", "members", *PACKAGES, "speed-up over the fastest peer"], header=True)
    rng = np.random.default_rng(0)
    for dtype, place in product(["float32", "float64"], ["first", "last"]):
        sizes = [("member", options.members), ("case", options.cases)]
        dims, shape = zip(*(sizes if place == "first" else sizes[::-1]), strict=True)
        members = xr.DataArray(rng.normal(size=shape).astype(dtype), dims=dims)
        obs = xr.DataArray(rng.normal(size=options.cases).astype(dtype), dims="case")
        costs = measure(contenders(members, obs), rounds=options.rounds, rtol=1e-4)
        ours, *peers = best = [
            min(
                (c for name, c in costs.items() if name.split()[0] == package),
                key=lambda c: c.seconds,
            )
            for package in PACKAGES
        ]
        cells = [f"{c.seconds * 1e3:,.0f} ms ({c.peak_bytes / members.nbytes:.2f})" for c in best]
        print_row([dtype, place, *cells, f"{min(c.seconds for c in peers) / ours.seconds:.1f}"])


if __name__ == "__main__":
    main()
