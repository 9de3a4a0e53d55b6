from tests.thermite.rig import cast
from thermite.rig.enrolment import MEMBERSHIP_FILE, Membership
from thermite.rig.supervisor.reporting import report


def test_a_serving_rig_takes_the_token_that_a_later_join_brings(links, stand_in, monkeypatch):
    tokens, answer = [], cast._Handler.do_POST

    def noting_the_token(handler):
        tokens.append(handler.headers["Authorization"])
        answer(handler)

    monkeypatch.setattr(cast._Handler, "do_POST", noting_the_token)
    report(links)
    Membership(rig="rig-d", url=stand_in.url, token="a-new-one").save(links.settings.home / MEMBERSHIP_FILE)
    report(links)
    assert tokens == ["Bearer the-rigs-token", "Bearer a-new-one"]
