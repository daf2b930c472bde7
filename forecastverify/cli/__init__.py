"""The command line: it parses, calls the library and prints."""

import click

from forecastverify import __version__
from forecastverify.cli._demo import demo

__all__ = ["main"]


@click.group(commands=[demo], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Verify, compare and audit probabilistic forecasts."""
