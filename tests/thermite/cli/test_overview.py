from tests.kb.evidence import log
from thermite.cli.overview import _summary_lines


def test_a_runs_gain_is_not_called_luck_when_only_its_last_step_may_be(owner):
    baselines = [("a000000", value, "keep", "baseline") for value in (1.0, 1.002, 0.998, 1.001)]
    log("r1", *baselines, (0.8, "keep", "cache it"), (0.7999, "keep", "tidy up"))
    [line] = [line for line in _summary_lines(owner.get("/v1/kb/summary").json()) if "best loss" in line]
    assert "%) (last step within the noise), noise" in line
