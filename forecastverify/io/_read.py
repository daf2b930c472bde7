"""From files to forecasts, in one call."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

from forecastverify.io._contents import Contents
from forecastverify.io._formats.sources import Source
from forecastverify.io._gather import gather
from forecastverify.io._options import Options

Names: TypeAlias = str | Sequence[str] | None


def read(
    source: Source | Mapping[str, Source],
    *,
    obs: Source | None = None,
    kind: str | None = None,
    forecast_from: Names = None,
    obs_from: Names = None,
    model_from: str | None = None,
    id_from: str | None = None,
    cases_from: Names = None,
    start_from: Names = None,
    lead_from: str | None = None,
    valid_from: Names = None,
    where: Names = None,
    levels: str | Sequence[float] | None = None,
    categories: Names = None,
    vector_dim: str | None = None,
    lead_unit: str | None = None,
    time_is: Literal["start", "valid"] | None = None,
    fair: bool = False,
    crossing: Literal["raise", "sort", "keep"] = "raise",
    duplicates: Literal["raise", "first", "last", "keep"] = "raise",
    missing: Names = None,
    date_format: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
) -> Contents:
    """Read forecasts, and their observations, from tables, a forecast hub or arrays.

    The usual names and layouts are recognised, and the result's `description` says how. Options
    settle the rest. One that takes several values takes a list, or one text with commas.

    Parameters
    ----------
    source
        A file, a hub's folder, a pattern such as "runs/*.nc", a DataFrame or a Dataset; a list of
        those; or a dict of them by the model's name. "book.xlsx/Sheet2" names a sheet or a group.
    obs
        The same, but no dict, for observations that stand apart. If the forecasts' files have
        several variables that these have too, by name, the forecasts are of Datasets.
    kind
        "ensemble", "quantiles", "binary", "categorical", "cdf", "histogram", "point", or a family
        such as "gamma". In a hub it picks the output type, and may be "mean" or "median".
    forecast_from, obs_from
        The columns or variables that hold the forecasts, and the observations. `*` is a wildcard.
    model_from
        The column or dimension that names the models.
    id_from
        The column or dimension that names the members, levels, categories or thresholds.
    cases_from
        The columns that tell one case from another.
    start_from, lead_from, valid_from
        The columns or coordinates of the start, the lead and the valid time. A date and its hour
        in two columns are named together, as in "date,hour".
    where
        Keep only the rows or labels that match, as in "target=deaths" or "horizon>=0", or a list
        of such conditions. Those with = on one name are alternatives.
    levels
        The levels of quantiles whose titles do not state them, in the order of their columns. The
        bounds of a central 80% interval have the levels 0.1 and 0.9.
    categories
        The categories, in their order, which makes them ordered.
    vector_dim
        The column or dimension along which an ensemble's members are joint, for `energy`.
    lead_unit
        The unit of the leads, such as "hours", to match starts and leads to observations by time.
    time_is
        Whether a plain "time" or "date" beside a lead is the "start" or the "valid" time.
    fair
        Whether an ensemble's members are a random sample, as for `Ensemble`.
    crossing
        What to do with quantiles that cross, as for `Quantiles`.
    duplicates
        Of rows for one case, take the "first" or the "last", or "keep" each as a case of its own.
    missing
        Further codes for a missing value, such as "-999"; "negative" for all negative numbers.
    date_format
        "dmy" or "mdy" for dates such as 01/02/2024, a pattern such as "%Y%j", "excel" for a
        spreadsheet's serial numbers, or "text".
    decimal
        The decimal mark, where a number such as 1.234 leaves it open.
    encoding
        The encoding of text that is not UTF-8, UTF-16 or Windows-1252.
    separator, header_line
        The character between the cells, or "tab" or "space"; and the line of the header, from 1.

    Returns
    -------
    `Contents`, with the `forecasts` by model, their `obs` and a `description`.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"day": [1, 2], "q25": [1, 2], "q75": [3, 4], "observed": [2, 6]})
    >>> contents = fv.io.read(rows)
    >>> fv.score(contents.forecasts["forecast"], contents.obs, "wis").values
    array([0.5, 2.5])
    """
    options = {name: value for name, value in locals().items() if name not in ("source", "obs")}
    return gather(source, obs, Options.of(**options))
