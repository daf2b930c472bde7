import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import close, labelled

import forecastverify as fv
from forecastverify.cli import main
from forecastverify.io._formats import sources

CASES = {"date": pd.date_range("2024-01-01", periods=60), "lat": [0, 60]}
OBS = labelled(**CASES, seed=1)
MODELS = {
    "good": fv.Normal(OBS + 0.3 * labelled(**CASES, seed=2), 0.3 + 0 * OBS),
    "poor": fv.Normal(0 * OBS, 1 + 0 * OBS),
}
METRICS = """\
import forecastverify as fv
print("loading")

def brier(p, y):
    return (p - y) ** 2

def miss(p, y):
    return abs(p - y)

def broken(p, y):
    raise KeyError("oops")

@fv.scoring_rule(kind="distribution")
def error_of_mean(forecast, y):
    print("scoring")
    return (forecast.mean() - y) ** 2
"""


@pytest.fixture(autouse=True)
def files(run):
    frames = [
        xr.Dataset({"mean": f.loc, "sd": f.scale, "observed": OBS})
        .to_dataframe()
        .assign(model=name)
        for name, f in MODELS.items()
    ]
    pd.concat(frames).to_csv("forecasts.csv")
    Path("metrics.py").write_text(METRICS)


def column(result, name):
    return [float(row[name]) for row in result.rows]


def test_score_prints_the_librarys_means(run):
    result = run("score forecasts.csv -r crps,log --by Lat --format csv")
    expected = fv.compare(MODELS, OBS, ["crps", "log"]).mean("date").score
    assert column(result, "score") == close(
        expected.transpose("model", "lat", "rule").values.ravel()
    )
    assert list(result.rows[0]) == ["model", "lat", "rule", "score", "n", "n_infinite"]
    assert "parameters of a normal distribution in 'mean', 'sd'" in result.stderr
    assert run("score forecasts.csv --quiet").stderr == ""


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("pinball(0.9)", fv.rules.pinball(0.9)),
        ("threshold_weighted(crps, above=-1)", fv.rules.threshold_weighted("crps", above=-1)),
        ("binned_rps([0, 1])", fv.rules.binned_rps([0, 1])),
        ("metrics.py:error_of_mean", "squared_error"),
    ],
)
def test_rules_with_options_and_from_files(run, text, rule):
    result = run(f"score forecasts.csv -r '{text}' --where model=poor --format csv")
    assert column(result, "score") == close([fv.score(MODELS["poor"], OBS, rule, dim=...)])


def test_weights_groups_of_dates_and_single_cases(run):
    crps = fv.score(MODELS["good"], OBS, "crps")
    line = "score forecasts.csv --where model=good --format csv"
    assert column(run(f"{line} --weights cos-lat"), "score") == close(
        [crps.mean("date").values @ [2, 1] / 3]
    )
    by_month = crps.groupby("date.month").mean(...)
    assert column(run(f"{line} --by date.month"), "score") == close(by_month)
    each = run(f"{line} --each-case")
    assert column(each, "score") == close(crps.values.ravel())
    assert each.rows[1]["date"] == "2024-01-01"


def test_compare_tests_against_a_reference(run):
    result = run("compare forecasts.csv --reference poor --format json")
    expected = fv.compare(MODELS, OBS, "crps").versus("poor", along="date", dim="lat")
    best, reference = json.loads(result.stdout)
    for name in ("difference", "lower", "upper", "p_value"):
        assert best[name] == close(expected[name].item())
    assert (best["finding"], reference["difference"]) == ("better", None)
    assert "'good' is better" in run("compare forecasts.csv --reference poor").stdout
    assert "no test was made" in run("compare forecasts.csv").stdout


def test_common_cases_are_those_within_each_group(run):
    rows = ["a,x,1,1", "a,x,2,3", "a,y,1,5", "b,x,1,2", "b,x,2,4", "b,y,1,6", "b,y,2,8", "c,y,1,7"]
    Path("gaps.csv").write_text(
        "model,target,day,forecast,obs\n" + "".join(f"{r},0\n" for r in rows)
    )
    grouped = run("compare gaps.csv --by target --format csv")
    assert column(grouped, "score") == [2, 3, 5, 6, 7]
    assert column(grouped, "n_dropped") == [0, 0, 0, 1, 0]
    pairwise = run("compare gaps.csv --cases pairwise --format csv")
    assert {row["model"]: row["score"] for row in pairwise.rows} == {
        "a": "3.0",
        "b": "5.0",
        "c": "7.0",
    }
    assert "their means are no ranking" in pairwise.stderr


def test_named_files_with_observations_apart_and_in_chunks(run, monkeypatch):
    monkeypatch.setattr(sources, "LAZY_FROM", 0)
    for name, forecast in MODELS.items():
        forecast.to_dataset().to_netcdf(f"{name}.nc")
    OBS.to_netcdf("obs.nc")
    result = run("compare new=good.nc old=poor.nc --obs obs.nc -o out.json")
    rows = json.loads(Path("out.json").read_text())
    assert result.stdout == ""
    assert [row["model"] for row in rows] == ["new", "old"]
    assert rows[1]["score"] == close(fv.score(MODELS["poor"], OBS, "crps", dim=...))


def test_labels_stay_text(run):
    names = ["=1+1", "@SUM(A1)", "-2+3", "\x1b[2Jx", 'two\rlines, "quoted"', "-5"]
    pd.DataFrame({"model": names, "day": 1, "prob": 0.0, "obs": 1}).to_parquet("odd.parquet")
    assert "\x1b" not in run("compare odd.parquet").output
    as_csv = run("score odd.parquet -r log --format csv")
    assert [row["model"] for row in as_csv.rows] == [f"'{n}" for n in names[:3]] + names[3:]
    as_json = json.loads(run("score odd.parquet -r log --format json").stdout, parse_constant=1)
    assert [(row["model"], row["score"]) for row in as_json] == [(n, "Infinity") for n in names]


@pytest.mark.parametrize(
    ("line", "status", "shown"),
    [
        ("metrics.py:brier --kind binary --strict", 0, "no_violation_found"),
        ("metrics.py:miss --kind binary", 1, "overconfident"),
        ("metrics.py:miss --kind point --target median", 0, "no_violation_found"),
        ("zero_one --kind binary", 0, "not_strict"),
        ("zero_one --kind binary --strict", 1, "not_strict"),
        ("metrics.py:brier --kind binary --max-calls 2 --strict", 1, "inconclusive"),
    ],
)
def test_an_audits_verdict_is_its_exit_status(run, line, status, shown):
    assert shown in run(f"audit {line}", status).stdout


@pytest.mark.slow
def test_an_audit_within_a_family_and_for_a_pair(run):
    Path("forms.py").write_text(
        "import numpy as np\n"
        "def nll(y, mu, sigma): return np.log(sigma) + ((y - mu) / sigma) ** 2 / 2\n"
        "def moments(x, y): return np.log(x[:, 1]) + (y - x[:, 0]) ** 2 / x[:, 1]\n"
    )
    assert "members of the family" in " ".join(
        run("audit forms.py:nll --family normal --strict").stdout.split()
    )
    run("audit forms.py:moments --kind point --target mean,variance --strict")
    run("audit forms.py:moments --kind point --target median,variance", 1)
    assert "LogNormal" in run("audit forms.py:nll --family gauss", 2).stderr


def test_an_audit_as_json_and_as_a_page(run):
    result = run("audit metrics.py:miss --kind binary --format json --report audit.html", 1)
    found = json.loads(result.stdout)
    assert found["gain"] == close(found["honest_loss"] - found["report_loss"])
    assert "is improper for binary forecasts" in Path("audit.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score absent.csv", "There is no file"),
        ("score metrics.py", "Error: metrics.py"),
        ("score forecasts.csv --obs-from truth", "--obs-from 'truth' names nothing"),
        ("score forecasts.csv -r crsp", "Did you mean 'crps'"),
        ("score forecasts.csv -r pinball", "needs its options"),
        ("score forecasts.csv -r 'pinball(2)'", "level"),
        ("score forecasts.csv -r 'open(1)'", "There is no rule 'open'"),
        ("score forecasts.csv -r 'pinball('", "is not a rule"),
        ("score forecasts.csv -r wis", "Rules that fit it"),
        ("score forecasts.csv --by region", "--by 'region' is not a dimension"),
        ("score forecasts.csv --weights size", "--weights 'size' needs that coordinate"),
        ("score a=forecasts.csv forecasts.csv", "Name all the files, or none"),
        ("score forecasts.csv -o absent/out.csv", "folder of 'absent/out.csv' does not exist"),
        ("compare forecasts.csv --reference best", "--reference 'best' is not an option"),
        ("compare forecasts.csv --along date", "needs both --reference"),
        ("compare forecasts.csv --reference poor --level 95", "--level 95.0 is not valid"),
        ("audit metrics.py:brier", "with --kind as one of"),
        ("audit metrics.py:absent --kind binary", "no function 'absent', only 'brier'"),
        ("audit metrics.py:broken --kind binary", "KeyError"),
        ("audit absent.py:f --kind binary", "There is no file"),
        ("audit crps --levels x", "--levels"),
    ],
)
def test_bad_input_exits_with_2(run, line, message):
    result = run(line, 2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("source", ["import absent", "def f(:", "raise SystemExit(1)"])
def test_a_file_that_does_not_run_is_no_verdict(run, source):
    Path("bad.py").write_text(source)
    assert "Running bad.py" in run("audit bad.py:f --kind binary", 2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "score forecasts.csv -o forecasts.csv",
        "score forecasts.csv -o symbolic.csv",
        "score forecasts.csv -o hard.csv",
        "score 'fore*.csv' -o ./forecasts.csv",
        "score . -o new.csv",
        "score forecasts.csv --report metrics.py",
        "score forecasts.csv -o same.html --report same.html",
        "audit metrics.py:brier --kind binary -o metrics.py",
    ],
)
def test_no_input_is_replaced(run, line):
    Path("symbolic.csv").symlink_to("forecasts.csv")
    Path("hard.csv").hardlink_to("forecasts.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run(line, 2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    Path("out.csv").write_text("old")
    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in run("score forecasts.csv -o out.csv", 2).stderr
    assert (Path("out.csv").read_text(), set(Path().iterdir())) == ("old", before)


def test_the_examples_in_the_help_parse(run):
    for name in ("score", "compare", "audit"):
        examples = re.findall(rf"forecastverify {name} (.*)", run(f"{name} --help").stdout)
        assert len(examples) >= 3
        for example in examples:
            assert main.commands[name].make_context(name, shlex.split(example)).params


def test_as_a_process_with_a_pipe_for_input():
    command = [sys.executable, "-m", "forecastverify", "score", "/dev/stdin", "--format", "csv"]
    done = subprocess.run(command, input=b"forecast,obs\n1,3\n", capture_output=True, check=True)
    assert np.loadtxt(done.stdout.splitlines(), delimiter=",", skiprows=1, usecols=2) == 2
