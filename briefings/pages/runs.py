"""The released path of `kb.pages.runs` and `briefings.pages.steering`."""

from briefings.pages.steering import *  # noqa: F403
from kb.pages.runs import *  # noqa: F403
