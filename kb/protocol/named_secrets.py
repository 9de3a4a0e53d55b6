"""Finds the literals that code gives to a name that says key, token, secret or password.

`api_key` and `password` can only mean a secret, so whatever they are given goes. `key` and `pad_token`
mostly mean something else, so what they are given stays if it reads as words or a number.
"""

import re
import string
from collections.abc import Iterator

_SAID = "key|token|secret|password|passwd|passphrase|credential"
SAYS = re.compile(_SAID, re.ASCII | re.IGNORECASE)

_IN_A_NAME = string.ascii_letters + string.digits + "_-"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SAYS_SECRET = re.compile(rf"(?:^| )(?:api|auth|access|secret|private|pg)?(?:{_SAID})s?\b")
_ONLY_A_SECRET = re.compile(
    r"(?:secret|password|passwd|passphrase|(?:api|auth|access|secret|private|bearer|refresh) ?(?:key|token))$"
)
# What stands before a name that is given to a service, whatever that name is.
_SIGNING_IN = re.compile(r"(?i:login|auth|environ|[gs]etenv|putenv|\benv\b|export)[^\n]*$")
_QUOTED = r"""
    (?:(?:Secret\w{0,5}|String::from)\(|[(\[]\s*(?:[+-]\s+)?)?  # a wrapper, a list, or the next line
    [bfru]{0,2}(?P<quote>\\?(?:"{3}|'{3}|["'`]))
    (?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n\\])){1,4000}+)
"""
_GIVEN = re.compile(
    rf"""
    (?:{_SAID})[\w-]{{0,40}}+(?P<name_end>)\\?["'`]?[\]*]{{0,2}}
    (?P<sign>
        (?:[ ]?:[ ]?[&\w.\[\]| ]{{1,40}}|[ ]string|\[\d*\])?[ \t]*(?::=|=>|\?=|[!=]==?|=)  # with any type
      | [ \t]*:-? | \)[ ](?:or|\|\|) | ,(?:[^()\n]{{0,60}}?default[ ]?=)? | \( | [ ]
    )[ \t]*
    (?:{_QUOTED} | (?P<bare>[\w/+][^\s"'`,;&(){{}}\[\]<>\\]{{3,4000}}+)(?![(\[]))
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
# A placeholder, a format, a path, or the name of an environment variable.
_STAND_IN = re.compile(
    r"[<\[{$%].*[>\]})s]|\$\w+|.*\{\w*\}.*|[~.]*/[\w./-]*\.\w+|[A-Z]+(?:_[A-Z]+)+|[\W_xX]*"
)
_PIECE_OF_WORDS = re.compile(
    r"(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,12})?(?:[A-Z][a-z]{2,14}){0,6}[A-Z]{0,4}(?:\d{1,4}[A-Za-z]{0,6})?|\d{1,11}"
)
_NO_VALUE = re.compile(rf"(?i:.*(?:{_SAID}|pass|pwd).*|none|null|true|false|str(?:ing)?|bytes|bool|required)")


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    place = 0
    while said := SAYS.search(text, place):
        place = said.end()
        if given := _GIVEN.match(text, said.start()):
            place = given.start("name_end")
            if _is_secret(given, before=text[max(said.start() - 80, 0) : said.start()]):
                start, place = given.span("quoted" if given["quote"] else "bare")
                yield start, place
            place = max(place, given.end() - 200)  # a long value is not read again for each word in it


def _is_secret(given: re.Match[str], *, before: str) -> bool:
    start = len(before.rstrip(_IN_A_NAME))
    start += before[start - 1 : start] == "\\"  # the n of an escaped line break is no part of the name
    name, before = before[start:] + given.string[given.start() : given.start("name_end")], before[:start]
    words = " ".join(_WORD.findall(name)).lower()
    says, value, sign = _SAYS_SECRET.search(words), given["quoted"] or given["bare"], given["sign"].strip()
    if not says or len(value) < 4 or _STAND_IN.fullmatch(value):
        return False
    is_flag, is_variable = name.startswith("--"), name.lstrip("-").isupper()
    # A comma, a bracket or a space also follows such a word in a list or a sentence.
    is_assigned = sign not in ("", ",", "(") or (is_flag and sign != "(")
    is_assigned |= sign == "," and before.endswith(('("', "('")) and is_variable
    if sign in (",", "(") and not given["quote"]:
        return False
    if not (is_assigned or is_variable or given["quote"]):
        return False
    if len(value) >= 8 and not _reads_as_words(value):
        return True
    is_last = words.endswith(("key", "token"))
    if not is_assigned:
        return False
    if not given["quote"]:
        # With no quotes it may be another variable, so it counts only as a shell or YAML would write it.
        rest = given.string[given.end() : given.end() + 1]
        in_shell = (is_flag or (is_variable and "=" + value in given[0])) and not rest.strip()
        in_yaml = sign == ":" and rest in "\r\n" and not before.rpartition("\n")[2].strip(" +-\t")
        is_literal = (in_shell or in_yaml) and not (value.isidentifier() and _NO_VALUE.fullmatch(value))
        return is_literal and "." not in value and bool(_ONLY_A_SECRET.search(words))
    if _ONLY_A_SECRET.search(words) or (is_last and _SIGNING_IN.search(before) and len(value) >= 8):
        return True
    # Keys of tables are joined by `_`, `.` or `/`, and a model's tokens are short.
    return is_last and len(value) >= 16 and re.fullmatch(r"[A-Za-z0-9-]+", value) is not None


def _reads_as_words(value: str) -> bool:
    pieces = re.split(r"[^A-Za-z0-9]+", value[:400])
    return " " in value or all(map(_PIECE_OF_WORDS.fullmatch, pieces))
