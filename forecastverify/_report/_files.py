"""Write a file whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from forecastverify._checks import InputError


def as_target(path: str | os.PathLike[str]) -> Path:
    """The file that `path` leads to, once it is clear that it can be written."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file to write, but got {path!r:.80}.")
    given = Path(path).expanduser()
    if _is_stream(given):
        return given
    target, name = Path(os.path.realpath(given)), repr(os.fspath(path))
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"{name} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"The folder of {name} does not exist. Make it, or choose another.")
    if not all(os.access(one, os.W_OK) for one in (target.parent, target) if one.exists()):
        raise InputError(f"There is no permission to write {name}. Choose another place.")
    return target


def page_target(path: str | os.PathLike[str]) -> Path:
    """A result does not know which files it came from, so a page replaces only another page."""
    target = as_target(path)
    if target.is_file() and target.stat().st_size and not _is_page(target):
        raise InputError(
            f"{os.fspath(path)!r} exists and is not an HTML page, so it was left as it is. "
            "Choose another name, or remove that file."
        )
    return target


def require_no_input(target: Path, inputs: Iterable[Path]) -> None:
    """Refuse a target that is an input under any name, or that lies in a folder that is one."""
    for source in filter(Path.exists, inputs):
        if source.is_dir() and any(map(source.samefile, target.parents)):
            raise InputError(
                f"{str(target)!r} lies in {str(source)!r}, which is read as input. "
                "Write to a place outside it."
            )
        if target.is_file() and any(map(target.samefile, _files_of(source))):
            raise InputError(
                f"Writing {str(target)!r} would replace the input {str(source)!r}"
                f"{', in part' * source.is_dir()}. Choose another name."
            )


def write(target: Path, text: str) -> None:
    """Readers see the old file or the new one, and a failure leaves the old one."""
    content = text.encode("utf-8", "backslashreplace")
    if _is_stream(target):
        target.write_bytes(content)
        return
    draft = target.with_name(f".forecastverify-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A device or a pipe is written to, since to replace it would destroy it."""
    return path.is_char_device() or path.is_fifo()


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(256).lstrip().lower()
    return path.suffix.lower() in (".html", ".htm") or start.startswith(b"<!doctype html")


def _files_of(source: Path) -> Iterator[Path]:
    """The file itself or all that a folder holds, wherever its links lead."""
    waiting, seen = [source], set()
    while waiting:
        path = waiting.pop()
        if path.is_file():
            yield path
        elif path.is_dir() and os.access(path, os.R_OK) and path.resolve() not in seen:
            seen.add(path.resolve())
            waiting.extend(path.iterdir())
