"""Optional dependencies, and what to install when one is missing."""

from importlib.util import find_spec

_EXTRAS = {"dask": "dask", "openpyxl": "excel", "xlrd": "excel", "cfgrib": "grib", "zarr": "zarr"}


def require_package(package: str, purpose: str) -> None:
    """Say what to install if `purpose`, such as "Reading Parquet", lacks its package."""
    if find_spec(package) is None:
        raise ModuleNotFoundError(
            f"{purpose} needs {package}, which is not installed. Run `pip install {package}`, "
            f"or install forecastverify with its [{_EXTRAS[package]}] extra.",
            name=package,
        )
