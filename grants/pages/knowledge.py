"""The released path of `kb.pages.knowledge` and `grants.pages.granting`."""

from grants.pages.granting import *  # noqa: F403
from kb.pages.knowledge import *  # noqa: F403
