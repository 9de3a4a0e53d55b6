from tests import cast, example


def test_the_example_events_give_exactly_the_example_items(owner, example_run):
    got = owner.get("/v1/kb/items").json()["items"]

    expected = [{"outcome": None, "result": None, **item} for item in example.items()]
    by_ref = {(item["kind"], item["ref"]): item for item in got}
    assert len(got) == len(expected)
    for item in expected:
        assert {name: by_ref[item["kind"], item["ref"]][name] for name in item} == item


def test_a_report_signed_in_javascript_verifies_and_is_filed(owner):
    rig = cast.ReportingRig("rig-js")

    assert rig.send(example.signed_report()).json() == {"added": 2}

    [note] = owner.get("/v1/kb/search", {"q": "mid-pair"}).json()["items"]
    assert note["campaign"] == "from-javascript"
    assert note["title"].endswith("a\ufffdb 😀 cut mid-pair \ufffd")
