"""A short tour on the sample data."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

import click
import pandas as pd

import forecastverify as fv


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="forecastverify-demo",
    show_default=True,
    help="The folder for the plots.",
)
def demo(out: Path) -> None:
    """Score a sample, plot expected losses, and audit two rules."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        _verify()
        _compare(out)
    except OSError as error:
        raise click.BadParameter(f"{error}. Choose another folder.", param_hint="--out") from error
    _heading("3. Audit: does a rule reward an honest forecast?")
    click.echo(f"{fv.audit('crps')}\n\n{fv.audit('linear')}")


def _verify() -> None:
    sample = fv.samples.load("seattle_temperature")
    _heading("1. Verify: mean scores against observations (lower is better)")
    click.echo(textwrap.fill(f"{sample.description} Source: {sample.source}", 88) + "\n")
    rows = {
        f"{name} ({type(forecast).__name__})": {
            rule: float(fv.score(forecast, sample.obs, rule, dim="time"))
            for rule in ("crps", "absolute_error", "squared_error")
        }
        for name, forecast in sample.forecasts.items()
    }
    _table(pd.DataFrame(rows).T.sort_values("crps"))


def _compare(out: Path) -> None:
    densities = {
        "honest": fv.Gamma(3, 1),
        "too sharp": fv.Normal(3, 0.6),
        "too wide": fv.Normal(3, 4),
        "biased": fv.Normal(4.5, 1.7),
    }
    rules = ["log", "crps", "squared_error", "linear"]
    _heading("2. Compare: expected losses when outcomes follow Gamma(3, 1)")
    _table(fv.expected_score(densities, densities["honest"], rules).to_pandas())
    click.echo("\nsquared_error cannot see a wrong spread, and linear prefers one.")
    _save(out / "densities.png", densities, rules)

    odds = {
        "honest": (0.2, 0.5, 0.3),
        "hedged": (0.3, 0.4, 0.3),
        "overconfident": (0.05, 0.9, 0.05),
    }
    outlooks = {
        name: fv.Categorical(chances, categories=["dry", "normal", "wet"], ordered=True)
        for name, chances in odds.items()
    }
    _save(out / "categories.png", outlooks, ["log", "rps", "zero_one", "linear"])


def _save(path: Path, forecasts: Mapping[str, fv.Forecast], rules: list[str]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 5))  # without pyplot, no display is needed
    fv.plot.expected_loss(forecasts, forecasts["honest"], rules, fig=figure).savefig(path, dpi=130)
    click.echo(f"Wrote {path}")


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)


def _table(frame: pd.DataFrame) -> None:
    click.echo(frame.rename_axis(index=None, columns=None).to_string(float_format="{:.3f}".format))
