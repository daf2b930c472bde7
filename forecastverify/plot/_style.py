"""The look that all figures share."""

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
_PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#332288", "#999933")

TRUTH_FILL = "#D0D0D0"
INK = "#333333"


def model_colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(_PALETTE), strict=False))


def literal(text: Any) -> str:
    """A user's label, with dollar signs kept from starting a formula."""
    return str(text).replace("$", r"\$")


def tidy(ax: "Axes") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
