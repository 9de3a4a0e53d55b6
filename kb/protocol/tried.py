"""The released path of `kb.engine.tried`."""

from kb.moved import re_export

re_export(__name__, new="kb.engine.tried", renamed={"wording": "sentences"})
