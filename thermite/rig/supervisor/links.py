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
        self.harness = harness
        self._connect(membership)

    @property
    def control(self) -> Client:
        """With the newest token, since `thermite rig join` may bring another while the rig is serving."""
        if (membership := Membership.of(self.settings)) != self._membership:
            self._connect(membership)  # the earlier client is left open: another thread may be using it
        return self._control

    def _connect(self, membership: Membership) -> None:
        self._control = Client(self.settings.control_url or membership.url, membership.token)
        self._membership = membership

    def close(self) -> None:
        self._control.close()
