"""Find the files that a source names, and open those that are tables."""

import glob
import gzip
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from forecastverify._checks import InputError, require_package, show_some
from forecastverify.io import _hub
from forecastverify.io._names import tidy
from forecastverify.io._options import Options
from forecastverify.io._sheet import Sheet
from forecastverify.io._text import read_text

OneSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | xr.Dataset | xr.DataArray
Source: TypeAlias = OneSource | Iterable[OneSource]

MOST_BYTES = 4 * 2**30
MOST_ROWS = 100_000_000
_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".nc", ".nc4", ".gz"}
_SIGNATURES = {b"PAR1": "parquet", b"CDF": "netcdf", b"\x89HDF": "netcdf", b"\x1f\x8b": "gzip"}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a spreadsheet or a zip archive. Save its table as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet. Save its table as CSV",
    b"GRIB": "GRIB. Open it with xarray and cfgrib, and pass the Dataset or save it as netCDF",
    b"ARROW1": "an Arrow file. Save it as Parquet",
}


@dataclass(frozen=True)
class Item:
    """A file, a Zarr store or data in memory. `model` is the name that the user gave it."""

    data: Path | pd.DataFrame | xr.Dataset
    format: str
    model: str | None = None
    partition: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.data) if isinstance(self.data, Path) else f"the {self.format}"

    @property
    def stem(self) -> str:
        if not isinstance(self.data, Path):
            return "forecast"
        return Path(self.data.name.removesuffix(".gz")).stem

    @property
    def is_table(self) -> bool:
        return self.format not in ("netcdf", "zarr", "Dataset")


def find_items(source: Any, options: Options) -> list[Item]:
    if isinstance(source, Mapping) and not isinstance(source, xr.Dataset):
        items = [
            replace(item, model=str(name))
            for name, own in source.items()
            for item in _items(own, options)
        ]
    else:
        items = list(_items(source, options))
    if not items:
        raise InputError(f"There is nothing to read in {source!r}. Name at least one file.")
    text = [item.data for item in items if isinstance(item.data, Path) and item.format == "text"]
    _require_size(sum(path.stat().st_size for path in text), MOST_BYTES, "bytes of text", text)
    return items


def as_sheets(items: Iterable[Item], options: Options) -> list[Sheet]:
    sheets = []
    for item in items:
        sheet = _as_sheet(item, options)
        for name, label in item.partition.items():
            sheet = sheet if name in sheet.columns else sheet.with_constant(name, label)
        sheets.append(sheet)
        _require_size(sum(map(len, sheets)), MOST_ROWS, "rows", [item])
    return sheets


def _items(source: Any, options: Options) -> Iterator[Item]:
    if isinstance(source, xr.DataArray):
        source = source.to_dataset(name=source.name or "value")
    elif isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame | xr.Dataset):
        yield Item(source, "Dataset" if isinstance(source, xr.Dataset) else "DataFrame")
    elif isinstance(source, str | os.PathLike):
        for path in _matches(source):
            yield from _in_folder(path, options) if path.is_dir() else [_file(path)]
    elif (
        isinstance(source, Iterable)
        and not isinstance(source, Mapping | bytes)
        and not hasattr(source, "read")
    ):
        for one in source:
            yield from _items(one, options)
    else:
        raise InputError(
            f"Cannot read {source!r:.80}. Pass a path, a DataFrame, a Dataset or a list of those."
        )


def _matches(source: str | os.PathLike[str]) -> list[Path]:
    name = os.path.expanduser(source)  # noqa: PTH111  (which, unlike Path's, never raises)
    if os.path.exists(name):  # noqa: PTH110
        return [Path(name)]
    if "\0" not in name and (found := sorted(glob.glob(name, recursive=True))):  # noqa: PTH207
        return [Path(one) for one in found]
    raise InputError(f"There is no file or folder {os.fspath(source)!r:.200}. Check the path.")


def _in_folder(folder: Path, options: Options) -> list[Item]:
    if _is_zarr(folder):
        return [Item(folder, "zarr")]
    top = _hub.forecast_folder(folder)
    items, skipped = [], []
    for parent, folders, files in os.walk(top, onerror=_refuse_unreadable):
        paths = [Path(parent, name) for name in sorted([*folders, *files]) if name[0] != "."]
        folders[:] = [path.name for path in paths if path.is_dir() and not _is_zarr(path)]
        for path in paths:
            pairs = [
                part.partition("=") for part in path.relative_to(top).parts[:-1] if "=" in part
            ]
            if _is_zarr(path):
                items.append(Item(path, "zarr"))
            elif path.is_dir():
                continue
            elif path.suffix.lower() in _SUFFIXES and not _is_about_data(path):
                items.append(replace(_file(path), partition={tidy(k): v for k, _, v in pairs}))
            else:
                skipped.append(path.name)
    if not items:
        raise InputError(
            f"The folder {str(top)!r} has no CSV, TSV, text, Parquet, netCDF or Zarr. "
            "Name the files to read."
        )
    if skipped:
        options.account.note(f"Skipped in {top}: {show_some(skipped)}.")
    return items


def _is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in (".zgroup", ".zarray", "zarr.json"))


def _is_about_data(path: Path) -> bool:
    return path.name.lower().startswith(("readme", "licen", "metadata", "_"))


def _file(path: Path) -> Item:
    if not path.is_file():  # a pipe can be read only once
        return Item(path, "text")
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        _refuse_unreadable(error)
    for signature, problem in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {problem}.")
    found = [name for signature, name in _SIGNATURES.items() if start.startswith(signature)]
    is_title = start.startswith(b"CDF") and start[3:4] >= b"\t"
    return Item(path, found[0] if found and not is_title else "text")


def _as_sheet(item: Item, options: Options) -> Sheet:
    if isinstance(item.data, pd.DataFrame):
        _require_size(len(item.data), MOST_ROWS, "rows", [item])
        return Sheet.of_frame(str(item), item.stem, item.data)
    assert isinstance(item.data, Path)
    if item.format == "parquet":
        return Sheet.of_frame(str(item), item.stem, _read_parquet(item.data))
    blocks, size = [], 0
    try:
        with (gzip.open if item.format == "gzip" else open)(item.data, "rb") as file:
            while block := file.read(2**24):
                blocks.append(block)
                _require_size(size := size + len(block), MOST_BYTES, "bytes of text", [item])
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {item}: {error}. Check the file.") from None
    data = b"".join(blocks)
    del blocks
    return read_text(data, str(item), item.stem, options)


def _read_parquet(path: Path) -> pd.DataFrame:
    require_package("pyarrow", "Reading Parquet")
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            n_rows = file.metadata.num_rows
            if n_rows <= MOST_ROWS:
                return file.read().to_pandas(strings_to_categorical=True, date_as_object=False)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}. Check the file.") from None
    raise _too_large(n_rows, MOST_ROWS, "rows", [path])


def _require_size(size: int, most: int, what: str, sources: Iterable[Any]) -> None:
    if size > most:
        raise _too_large(size, most, what, sources)


def _too_large(size: int, most: int, what: str, sources: Iterable[Any]) -> InputError:
    return InputError(
        f"With {show_some(map(str, sources), 3)} there are at least {size:,} {what}, and the limit "
        f"is {most:,}. Read fewer at a time, or use netCDF or Zarr, which have no limit."
    )


def _refuse_unreadable(error: OSError) -> Any:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")
