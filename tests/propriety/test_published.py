"""Metrics that people use or publish. The audit's every counterexample is replayed."""

import numpy as np
import pytest
from published_metrics import PUBLISHED
from replay import check_by_replay

import forecastverify as fv


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_verdict_and_counterexample(name):
    case = PUBLISHED[name]
    with np.errstate(all="ignore"):
        result = fv.audit(case.metric, progress=False, **case.options)
    assert result.verdict == case.verdict, case.reason
    assert "looks reversed" not in result.explanation
    assert "look swapped" not in result.explanation
    check_by_replay(result, case.metric, case.options)
