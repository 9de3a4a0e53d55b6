"""The supervisor's two connections: to control and to the harness."""

from kb.protocol.signing import Signer
from thermite.client import Client
from thermite.rig.enrolment import Membership, rig_signer
from thermite.rig.harness_client import HarnessClient
from thermite.rig.settings import Settings


class Links:
    def __init__(self, settings: Settings, harness: HarnessClient) -> None:
        membership = Membership.of(settings)
        self.settings = settings
        self.rig = membership.rig
        self.signer: Signer = rig_signer(settings)
        self.control = Client(settings.control_url or membership.url, membership.token)
        self.harness = harness

    def close(self) -> None:
        self.control.close()
