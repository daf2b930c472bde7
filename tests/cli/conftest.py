import csv
import io
import shlex

import pytest
from click.testing import CliRunner

from forecastverify.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder. The result's `rows` are those of CSV output."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        result = CliRunner().invoke(main, shlex.split(line))
        assert result.exit_code == status, result.output
        assert "Traceback" not in result.output
        result.rows = list(csv.DictReader(io.StringIO(result.stdout)))
        return result

    return invoke
