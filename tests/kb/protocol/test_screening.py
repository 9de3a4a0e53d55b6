import base64
import os
import random
from pathlib import Path

import pytest

from grants.tokens import new_secret
from kb.protocol.screening import MARK, screened
from kb.protocol.signing import new_private_pem

MIXED = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0" * 4
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJuaWdodC1ydW4ifQ." + MIXED[:43]


@pytest.mark.parametrize(
    "secret",
    [
        "AKIA" + "Q7" * 8,
        "ghp_" + MIXED[:36],
        "ghp_" + MIXED[:40],
        "github_pat_" + MIXED[:82],
        "glpat-" + MIXED[:20],
        "sk-" + MIXED[:48],
        "sk-proj-" + MIXED[:20] + "_-" + MIXED,
        "sk-ant-api03-" + MIXED[:95],
        "hf_" + MIXED[:34],
        "AIza" + MIXED[:35],
        "xoxb-" + "123456789012-1234567890123-" + MIXED[:24],
        "sk_live_" + MIXED[:99],
        "npm_" + MIXED[:36],
        JWT,
        new_secret(),
        new_secret().replace("thm_", "agent_"),
        "harness_" + "0f" * 16,
        new_private_pem().strip(),
        new_private_pem().strip().replace("\n", "\\n"),
    ],
    ids=lambda secret: secret[:4],
)
def test_a_secret_is_replaced_whole_wherever_it_stands(secret):
    cleaned, kinds = screened({"notes": [f"use {secret}, then go on"], "count": 1})

    assert cleaned == {"notes": [f"use {MARK}, then go on"], "count": 1}
    assert len(kinds) == 1
    assert screened(cleaned) == (cleaned, [])


@pytest.mark.parametrize(
    "text",
    [
        "postgres://admin:{}@db.example.org/lab",
        "redis://:{}@localhost:6379",
        "https://bot:{}@example.org/x.git",
    ],
)
@pytest.mark.parametrize("password", ["hunter2", "p@ss!w0rd+"])
def test_only_the_password_goes_from_a_url(text, password):
    assert screened(text.format(password)) == (text.format(MARK), ["password in a URL"])


def test_a_private_key_that_was_cut_short_goes_too():
    assert screened(f"key: {new_private_pem()[:70]}…")[0] == f"key: {MARK}…"


def test_hashes_ids_base64_and_lookalikes_are_left_alone():
    chance = random.Random(1)
    harmless = [
        *(chance.randbytes(size).hex() for size in (4, 16, 20, 32, 64)),
        *(encode(chance.randbytes(300_000)).decode() for encode in (base64.b64encode, base64.encodebytes)),
        "3f2c8a1e-5b7d-4c9a-8e6f-0a1b2c3d4e5f",
        "task-specific-learning-rate-multipliers-v2",
        "sk-learn-based-feature-extraction-pipeline-v2",
        "hf_transformers_flash_attention_implementation",
        "agent_" + "with_a_name_that_is_just_long_enough_to_fit",
        "https://example.org:8443/a@b and git@example.org:lab/x.git",
        "postgres://user:${PASSWORD}@db/lab and https://user:<token>@example.org",
        "a file that starts with -----BEGIN PRIVATE KEY----- is refused",
    ]

    assert screened(harmless) == (harmless, [])


@pytest.mark.skipif(not os.environ.get("THERMITE_TEST_DATA"), reason="needs THERMITE_TEST_DATA")
def test_no_row_of_real_logs_or_abstracts_changes():
    data = Path(os.environ["THERMITE_TEST_DATA"])
    texts = [path.read_text() for path in [*data.glob("logs/*"), *data.glob("scifact/*")]]

    assert texts
    assert screened(texts)[1] == []
