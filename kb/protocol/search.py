"""The released path of `kb.engine.search`."""

from kb.moved import re_export

re_export(__name__, new="kb.engine.search")
