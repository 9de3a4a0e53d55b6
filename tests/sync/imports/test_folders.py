"""The layouts are those that MLflow 3.19, OpenEvolve 0.4 and CORAL write."""

import json
import re
import shutil

import pytest

from kb.models import Item
from kb.protocol.errors import Refusal
from sync.imports.folders import read_folder, record_folders_in
from tests.sync.imports.logs import read
from tests.sync.imports.test_action import imported
from tests.sync.imports.test_misjudged import FILES
from tests.sync.imports.test_public_logs import outcomes


def log_in(folder):
    name, content = read_folder(*record_folders_in(folder))
    return read(content, name=name)


def write(folder, objects):
    folder.mkdir(parents=True)
    for number, each in enumerate(objects):
        (folder / f"{9 - number}.json").write_text(json.dumps(each))


def program(name, parent, score, **more):
    written = {"id": name, "code": f"N = '{name}'", "parent_id": parent, "timestamp": 1780000000 + ord(name)}
    return written | {"metrics": {"combined_score": score}, "metadata": {"changes": f"try {name}"}} | more


def test_mlflow_gives_the_value_of_the_last_step_and_leaves_out_deleted_runs(tmp_path):
    first, second, _ = sorted(shutil.copytree(FILES / "mlruns", tmp_path / "mlruns").glob("1/*/"))[:3]
    (first / "metrics" / "val_accuracy").write_text("1780003650000 0.75 2\n1780003659000 0.1 1\n")
    (second / "meta.yaml").write_text("lifecycle_stage: deleted\n")
    assert [(row.description, row.value) for row in log_in(tmp_path).rows] == [
        ("trial-1", 0.75),
        ("trial-3", 0.78),
    ]


def test_a_program_is_measured_against_its_parent_and_copies_are_no_tries(tmp_path):
    programs = [program("a", None, 1), program("b", "a", "4.0"), program("c", "a", 2)]
    programs += [
        program("d", "b", 4, metadata={"migrant": True}),
        program("e", "b", 0, metrics={"error": 0.0}),
    ]
    programs.append(program("f", "b", 4.1, code="N = 'b'"))
    write(tmp_path / "checkpoints" / "checkpoint_10" / "programs", programs)
    write(tmp_path / "checkpoints" / "checkpoint_9" / "programs", programs[:1])
    log = log_in(tmp_path)
    assert outcomes(log) == [None, "won", "neutral", "broken", None]
    assert (log.rows[2].delta, "-N = 'a'\n+N = 'c'" in log.rows[2].diff) == (1, True)


@pytest.mark.django_db
def test_a_later_checkpoint_adds_only_its_new_programs(tmp_path):
    programs = [program(name, "a", score) for score, name in enumerate("abcdef", 1)]
    for number, kept in enumerate([programs[:5], [programs[0], *programs[2:]]]):
        write(tmp_path / f"checkpoint_{number}" / "programs", kept)
        name, content = read_folder(*record_folders_in(tmp_path))
        imported(content.decode(), name, origin=name)
    assert Item.objects.filter(kind="attempt").count() == 6


def test_corals_attempts_win_only_against_the_best_of_all_agents(tmp_path):
    said = [
        ("a", 9, "improved"),
        ("b", 12, "improved"),
        ("a", 7, "improved"),
        ("a", 7, "baseline"),
        ("b", None, "timeout"),
    ]
    attempts = [
        {
            "commit_hash": f"abcde{n}0",
            "agent_id": agent,
            "title": f"try {n}",
            "score": score,
            "status": status,
        }
        | {"timestamp": f"2026-06-01T09:0{n}:00+00:00", "feedback": "fine"}
        for n, (agent, score, status) in enumerate(said)
    ]
    attempts[-1]["metadata"] = {"budget_class": "grader_error"}
    write(tmp_path / ".coral" / "public" / "attempts", attempts)
    log = log_in(tmp_path)
    assert (outcomes(log), log.rows[-1].role) == ([None, "regress", "won", "neutral", "broken"], "unmeasured")


def test_corals_attempts_keep_their_order_when_the_clocks_go_back(tmp_path):
    said = [("02:50+02:00", 9, "improved"), ("02:10+01:00", 7, "improved"), ("02:20+01:00", 8, "regressed")]
    attempts = [
        {"commit_hash": f"abcde{score}0", "agent_id": "a", "title": at, "score": score, "status": status}
        | {"timestamp": f"2025-10-26T{at}"}
        for at, score, status in said
    ]
    write(tmp_path / "attempts", attempts)
    log = log_in(tmp_path)
    assert (log.summary()["direction"], outcomes(log)) == ("lower", [None, "won", "regress"])


def test_a_program_that_says_nothing_of_its_change_is_not_the_initial_one(tmp_path):
    write(tmp_path / "programs", [program("a", None, 1, metadata={}), program("b", "a", 2, metadata={})])
    assert [row.description for row in log_in(tmp_path).rows] == ["initial program", "program b"]


def test_a_damaged_run_of_mlflow_is_named(tmp_path):
    (shutil.copytree(FILES / "mlruns", tmp_path / "mlruns") / "1" / ("2" * 32) / "meta.yaml").write_text("")
    with pytest.raises(Refusal, match=r"22/meta\.yaml is empty"):
        log_in(tmp_path)


@pytest.mark.parametrize(
    ("written", "otherwise"), [('"regressed"', '"Regressed."'), (r'(_index": \d+)', r"\1.0")]
)
def test_corals_attempts_read_the_same_however_they_are_spelled(written, otherwise):
    text = re.sub(written, otherwise, (FILES / "coral-attempts.json").read_text())
    assert read(text, name="attempts.json").summary()["best"] == {"row": 3, "value": 0.6}


@pytest.mark.parametrize("text", ["{", "[]", '{"id": "a"}'])
def test_a_damaged_file_is_refused_in_words(tmp_path, text):
    write(tmp_path / "programs", [])
    (tmp_path / "programs" / "a.json").write_text(text)
    with pytest.raises(Refusal, match=r"not valid JSON|damaged"):
        log_in(tmp_path)
