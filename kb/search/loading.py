"""The released path of `kb.engine.loading`."""

import sys

from kb.engine import loading

sys.modules[__name__] = loading
