"""Users' text, made fit to show."""

import re
from typing import Any

# Control characters, line separators, changes of writing direction, and what XML cannot hold.
_UNFIT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: Any) -> str:
    """One line, with escapes for the characters that would act on a screen rather than show."""
    return _UNFIT.sub(lambda match: ascii(match[0])[1:-1], str(text))


def printable_lines(text: Any) -> str:
    return "\n".join(map(printable, str(text).split("\n")))
