"""Finds the literals that code gives to a name that says key, token, secret or password.

`api_key` and `password` can only mean a secret, so whatever they are given goes. `key` and `pad_token`
mostly mean something else, so what they are given stays if it reads as words or a number.
"""

import re
import string
from collections.abc import Iterator

_SAID = "key|token|secret|password|passwd|pwd|passphrase|_pass|credential|login|auth"
_SAID_WORDS = _SAID.split("|")
_SAYS = re.compile(_SAID, re.ASCII | re.IGNORECASE)

_IN_A_NAME = string.ascii_letters + string.digits + "_-"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SAYS_SECRET = re.compile(
    rf"(?:^| )(?:api|auth|access|secret|private|pg)?(?:{_SAID}|authorization)s?\b| pass$"
)
_ONLY_A_SECRET = re.compile(
    r"(?:secret|password|passwd| pwd|passphrase"  # by itself, `PWD` is the shell's folder
    r"|(?:api|auth|access|secret|private|bearer|refresh) ?(?:key|token))$"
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
        (?P<pair>[,\s+-]{{1,40}}\\?"?value\\?"?[ ]?[:=] | >)  # XML, or a list of names and values
      | (?:[ ]?:[ ]?[&\w.\[\]| ]{{1,40}}|[ ]string|\[\d*\])?[ \t]*(?::=|<-|=>|\?=|[!=]==?|=)  # with any type
      | [ \t]*:-? | \)[ ](?:or|\|\|) | ,(?:[^()\n]{{0,60}}?default[ ]?=)? | \( | [ ](?:is[ ])?
    )[ \t]*
    (?:{_QUOTED} | (?P<bare>[\w/+][^\s"'`,;&(){{}}\[\]<>\\]{{3,4000}}+)(?![(\[]))
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_AFTER_A_USER = re.compile(
    r"""(?i)(?:auth|login) ?=? ?\([^,()\n]{1,100}, ?(["'])(?P<password>(?:(?!\1).){4,400})\1\)"""
)
# A placeholder, a format, a path, or the name of an environment variable.
_STAND_IN = re.compile(
    r"<.*>|\[.*\]|\$[{(]?\w+[})]?|%(?:\(\w+\))?s|.*\{.*\}.*|[~.]*/[\w./-]*\.\w+|[A-Z]+(?:_[A-Z]+)+|[\W_xX]*"
)
_WORDS_OR_NUMBER = re.compile(
    r"(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,12})?(?:[A-Z][a-z]{2,14}){0,6}[A-Z]{0,4}(?:\d{1,4}[A-Za-z]{0,6})?"
    r"|\d{1,11}|[a-z\d]{1,6}"
)
_MEASUREMENT = re.compile(r"\d{1,15}(?:\.\d+)?(?:[eE][+-]?\d{1,3})?\W?")
_VARIABLE_OR_TYPE = re.compile(
    rf"(?i)\w*(?:{_SAID}|pass)\w*|none|null|true|false|string|bytes|bool|required|.*\..*"
)
# Such as the last part of `key = args.key or "…"`, or the rest of a list.
_LONG_LITERAL = re.compile(r"""(?:\bor|\|\||[,+]) ?["']([\w+/=.:-]{16,400})["']""", re.ASCII)


def may_name_a_secret(text: str) -> bool:
    """Ten times quicker than a pattern that ignores case."""
    return any(map(text.lower().__contains__, _SAID_WORDS))


def named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends."""
    place = 0
    while said := _SAYS.search(text, place):
        if (pair := _AFTER_A_USER.match(text, said.start())) and not _STAND_IN.fullmatch(pair["password"]):
            yield pair.span("password")
        given = _GIVEN.match(text, said.start())
        place = max(given.start("name_end"), given.end() - 200) if given else said.end()
        if not given or not (assignment := _Assignment(given)).names_a_secret:
            continue
        if assignment.gives_a_secret():
            start, place = given.span("quoted" if given["quote"] else "bare")
            yield start, place
        if assignment.sign == "=":
            later = _LONG_LITERAL.finditer(text[given.end() : given.end() + 500].partition("\n")[0])
            for literal in (literal for literal in later if not _reads_as_words(literal[1])):
                yield given.end() + literal.start(1), given.end() + literal.end(1)


class _Assignment:
    """A name, the sign after it, and what follows that."""

    def __init__(self, given: re.Match[str]) -> None:
        text, place = given.string, given.start()
        before = text[max(place - 80, 0) : place]
        start = len(before.rstrip(_IN_A_NAME))
        start += before[start - 1 : start] == "\\"  # the n of an escaped line break is no part of the name
        self.given, self.before = given, before[:start]
        self.name = before[start:] + text[place : given.start("name_end")]
        self.words = " ".join(_WORD.findall(self.name)).lower()
        self.sign, self.value = given["sign"].strip(), given["quoted"] or given["bare"]
        self.names_a_secret = bool(_SAYS_SECRET.search(self.words))

    def gives_a_secret(self) -> bool:
        value, is_quoted = self.value, self.given["quote"]
        if len(value) < 4 or _STAND_IN.fullmatch(value):
            return False
        if len(value) >= 8 and not _reads_as_words(value):
            is_beside = not self.sign and (self.name.isupper() or _ONLY_A_SECRET.search(self.words))
            return bool(is_quoted or is_beside) or self.sign == "is" or self._assigns()
        if not self._assigns():
            return False
        if _ONLY_A_SECRET.search(self.words):
            return bool(is_quoted) or self._is_bare_literal()
        if not (is_quoted and self.words.endswith(("key", "token"))):
            return False
        if _SIGNING_IN.search(self.before):
            return len(value) >= 8
        if self.words.endswith("token"):  # a model's own are in brackets, or short words
            return len(value) >= 12 or any(map(str.isdigit, value))
        # The keys of a table are short, or joined by `_`, `.` or `/`.
        return re.fullmatch(r"[A-Za-z0-9-]{16,}", value) is not None

    def _assigns(self) -> bool:
        """A comma, a bracket or a space also follows such a word in a list or a sentence."""
        if self.sign == ",":  # as in setdefault("API_KEY", "…")
            is_argument = self.before.endswith(('("', "('")) and self.name.isupper()
            return bool(self.given["quote"]) and (is_argument or self.name.startswith("--"))
        if self.sign == ">":
            return self.given.string.startswith("</", self.given.end())
        return self.sign not in ("", "(", "is") or (self.name.startswith("--") and not self.sign)

    def _is_bare_literal(self) -> bool:
        """With no quotes it may be a variable, so it counts only as a shell or a settings file writes it."""
        following = self.given.string[self.given.end() : self.given.end() + 1]
        if self.given["pair"]:
            return not _VARIABLE_OR_TYPE.fullmatch(self.value)
        if following.strip() or _VARIABLE_OR_TYPE.fullmatch(self.value):
            return False
        if self.name.startswith("--") or (
            self.name.isupper() and self.given["sign"] + self.value in self.given[0]
        ):
            return True
        is_whole_line = following in "\r\n" and not self.before.rpartition("\n")[2].strip(" +-\t")
        return is_whole_line and (self.sign == ":" or any(map(str.isdigit, self.value)))


def _reads_as_words(value: str) -> bool:
    if " " in value or _MEASUREMENT.fullmatch(value):
        return True
    return all(map(_WORDS_OR_NUMBER.fullmatch, re.split(r"[^A-Za-z0-9]+", value[:400])))
