"""The released path of `kb.engine.encoder`."""

import sys

from kb.engine import encoder

sys.modules[__name__] = encoder
