import pytest

from kb.changes import language
from kb.changes.language import RULES, plainly
from kb.text.names import canonical_terms, setting_key

each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.says)


@each_rule
def test_a_rule_does_what_its_examples_show(rule):
    assert {text: plainly(text) for text in rule.examples} == rule.examples


@each_rule
def test_a_rule_has_an_example_that_needs_it(rule, monkeypatch):
    monkeypatch.setattr(language, "RULES", [other for other in RULES if other is not rule])
    assert {text: plainly(text) for text in rule.examples} != rule.examples


@pytest.mark.parametrize(
    "names",
    [
        ("MATRIX_LR", "matrixLr", "matrix learning rate"),
        ("BETA_2", "beta2", "beta[2]"),
        ("batch size", "BATCH", "bsz"),
    ],
)
def test_one_setting_has_one_key_however_it_is_spelled(names):
    assert len({setting_key(name) for name in names}) == 1


@pytest.mark.parametrize(
    ("one", "other"), [("BETA_1", "BETA_2"), ("scores[4]", "scores[5]"), ("fp16", "fp32")]
)
def test_numbered_names_share_no_term(one, other):
    assert set(canonical_terms(one)).isdisjoint(canonical_terms(other))
