"""How much one call reads. Sizes are checked before the memory is taken."""

from forecastverify._checks import InputError

MOST_BYTES = 4 * 2**30
MOST_ROWS = 100_000_000


def require_size(size: int, most: int, what: str, source: object) -> None:
    if size > most:
        raise InputError(
            f"With {source} there are at least {size:,} {what}, and the limit is {most:,}. Read "
            "fewer at a time, or use netCDF or Zarr, which have no limit."
        )
