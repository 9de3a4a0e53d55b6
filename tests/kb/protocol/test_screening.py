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
        "xoxe.xoxp-1-" + MIXED,
        "xoxe-1-" + MIXED,
        "xapp-1-A0123456789-1234567890123-" + "0f" * 32,
        "gsk_" + MIXED[:52],
        "xai-" + MIXED[:80],
        "AQ." + MIXED[:20] + "_-" + MIXED[:28],
        "r8_" + MIXED[:37],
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
    for before in (r"done\n", "next%3D", "\x1b[1m"):
        assert screened(before + secret)[0] == before + MARK


NAMING = [
    'os.environ["WANDB_API_KEY"] = "{}"',
    "os.environ.setdefault('COMET_KEY', '{}')",
    'os.getenv("LAB_TOKEN", "{}")',
    'os.environ.get("LAB_TOKEN") or "{}"',
    'wandb.login(key="{}")',
    'client = Client(url, apiKey = "{}", retries=3)',
    'db_password: Final[str] = "{}"',
    'secret = SecretStr("{}")',
    '+API_KEY = (\n+    "{}"\n+)',
    'parser.add_argument("--api-key", type=str, default="{}")',
    '{{"username": "ada", "password": "{}"}}',
    r'"client = Client(api_key=\"{}\")\n",',
    "const authToken = `{}`;",
    'apiKey := "{}"',
    "export LAB_API_KEY={}",
    "PGPASSWORD={} psql",
    "MYSQL_PWD={} mysql",
    "train.py --api-key {} --lr 0.1",
    "+db:\n+  password: {}\n+  port: 5432",
    '@@ -1,2 +1,2 @@ API_KEY = "{}',
    "<password>{}</password>",
    '<property name="api_key" value="{}"/>',
    "+  - name: WANDB_API_KEY\n+    value: {}\n",
    '{{"name": "API_KEY", "value": "{}"}}',
    'requests.get(url, auth=("ada", "{}"))',
    "smtp.login(user, '{}')",
]


@pytest.mark.parametrize("code", NAMING)
def test_what_code_gives_to_the_name_of_a_secret_goes_whatever_it_looks_like(code):
    for literal in ("0f9e" * 10, MIXED[:24], "swordfish", "plum-orchard-9417", "Tr0ub4dor!3"):
        assert screened(code.format(literal))[0] == code.format(MARK)
    assert screened(code.format(MARK))[1] == []


@pytest.mark.parametrize(
    "code",
    [
        'key = "{}"',
        "SECRET_KEY_BASE={}",
        'tokens = ["{0}", "{0}"]',
        'key = args.key or "{}"',
        'wandb.login("{}")',
        '{{"Authorization": "Token {}"}}',
        '#define KEY "{}"',
        "token = {}",
        "/x?key={}&a=1",
        'wandb.login("{}", relogin=True)',
        "DB_PASS={}",
        '{{"Authorization": "{}"}}',
        "the key is {} now",
        "machine example.org login ada password {}",
    ],
)
def test_what_is_no_words_goes_from_a_name_that_may_mean_something_else(code):
    for literal in ("0f9e" * 10, MIXED[:24], "3f2c8a1e-5b7d-4c9a-8e6f-0a1b2c3d4e5f"):
        assert screened(code.format(literal))[0] == code.format(MARK)


def test_ordinary_keys_and_tokens_stay():
    code = [
        'generate(max_tokens=512, key="loss", eos_token="<|endoftext|>", pad_token="[PAD]", unk_token="unk")',
        "MAX_TOKENS = 20000000000\nEVAL_TOKENS = 40 * 524288\nTOKENS_PER_STEP=524288 python train.py",
        'sort_key = "validation/accuracy_top5"; METRIC_KEY = "val_bpb"; key = "model.layers.0.attn.c_q"',
        'tokenizer = "bert-base-uncased"; monkey = "aB3dE6gH9jK2mN5p"; token_mixer = "GatedDeltaNet"',
        'os.environ["TOKENIZERS_PARALLELISM"] = "false"; key = os.environ["WANDB_API_KEY"]',
        "Client(api_key=args.api_key, password=password, token=hf_token)\n    password: str\n",
        'api_key = "${API_KEY}"; api_key = "OPENAI_API_KEY"; api_key = f"{prefix}-key"; password = ""',
        'for name in ("query", "key", "value"): fields = ["password", "email"]',
        'TOKEN_DTYPE = torch.float8_e4m3fn; key = "attn_qkv2x"; login = "ada_lovelace"',
        "PWD=/home/ada/loop OLDPWD=/home/ada; pwd = os.getcwd(); cd $(pwd)/data",
        "key = jax.random.PRNGKey(0); key, subkey = split(key); key_states = k_proj(x)",
        "the secret: a longer warmup. Key: lower lr, token dropout 0.1 (tokens=1.5e9)",
        'token_accuracy=0.8123456789012345 total_tokens=1000000000000 "token_loss": 1.2345678901234e-05',
        'pass_rate=0.75; author = "a7Bq93kLm2"; the password is checked; <key>CFBundleName</key>',
        "if n_tokens>limit: stop\n- name: MAX_TOKENS\n  value: 4096",
    ]

    assert screened(code) == (code, [])


def test_a_secret_goes_from_the_change_of_a_setting():
    changes = [
        {"setting": "api_key", "before": None, "after": "swordfish"},
        {"setting": "key", "after": "loss"},
    ]

    assert screened(changes)[0] == [{**changes[0], "after": MARK}, changes[1]]


@pytest.mark.parametrize(
    "paths",
    ["a/prod.env b/prod.env", "a/.kaggle/kaggle.json b/.kaggle/kaggle.json", 'a/.env "b/my notes.txt"'],
)
def test_a_file_of_secrets_goes_from_a_diff(paths):
    work = "diff --git a/env.py b/env.py\n--- a/env.py\n+++ b/env.py\n@@ -1 +1 @@\n-LR = 1\n+LR = 2\n"
    secret = f"diff --git {paths}\nindex 1..2\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n DSN=plum\n-A=1\n+A=2\n"

    assert screened(work + secret + work) == (work + work, ["file of secrets"])


@pytest.mark.parametrize("sign", [" ", "-", "+"])
@pytest.mark.parametrize("last", [[MIXED[:64], MIXED[:64], "aB3d=="], [MIXED[:64]], ["aB3d"]])
def test_the_last_lines_of_a_private_key_go_from_a_diff(sign, last):
    lines = "".join(f"{sign}{line}\n" for line in [*last, "-----END PRIVATE KEY-----"])

    cleaned = screened(f"@@ -9,4 +9,4 @@ {MIXED[:64]}\n{lines}-LR = 1\n+LR = 2\n")[0]

    assert "aB3d" not in cleaned
    assert cleaned.endswith("\n-LR = 1\n+LR = 2\n")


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


def test_a_line_of_a_private_key_goes_from_a_hunks_heading():
    assert screened(f"@@ -9 +9 @@ {MIXED[:64]}\n-LR = 1\n")[0] == f"@@ -9 +9 @@ {MARK}\n-LR = 1\n"


def test_a_key_that_its_sender_cut_short_goes_too():
    assert screened(f"push with ghp_{MIXED[:20]}…")[0] == f"push with {MARK}…"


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
    texts = [
        path.read_text() for path in [*data.glob("logs/*"), *data.glob("scifact/*"), *data.glob("nights/*/*")]
    ]

    assert texts
    assert screened(texts)[1] == []
