"""What a file is for, and how it is written, as far as its path tells."""

import re
from enum import Enum, auto


class Sort(Enum):
    WORK = auto()  # what an experiment changes: code, configuration, a prompt
    NOTES = auto()  # instructions and notes about the work
    OUTPUT = auto()  # logs, results and charts
    LOCK = auto()
    SECRET = auto()


class Syntax(Enum):
    HASH_CODE = auto()  # Python, Ruby, R and others whose comments start with #
    SLASH_CODE = auto()  # C, Rust, Go, JavaScript, JSON and others whose comments start with //
    CONFIG = auto()  # a key and its value on each line
    SHELL = auto()
    TEXT = auto()


_SORTS = {
    Sort.SECRET: r"""
        \.env(\.(?!example$|sample$)[^/]*)? | \.envrc | \.netrc | \.npmrc | \.pypirc | \.pgpass
        | \.git-credentials | id_(rsa|dsa|ecdsa|ed25519) | [^/]*\.(pem|key|p12|pfx|jks|keystore|tfvars)
        | \.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|env|txt))?
    """,
    Sort.LOCK: r"""
        [^/]*[.-]lock(b|file|\.json|\.ya?ml|\.hcl)? | go\.sum | npm-shrinkwrap\.json | package\.resolved
    """,
    Sort.OUTPUT: r"""
        [^/]*\.(log|out|png|jpe?g|gif|svg|pdf|webp|pyc) | \.ds_store
        | ([^/]*[._-])?(results?|metrics|scores?|history|progress|experiments|log|runs|autoresearch)
          ([._-][^/]*)?\.(tsv|csv|jsonl?|txt|html)
        | (results|logs|outputs|plots|charts|figures|reports)/.*\.(tsv|csv|jsonl?|txt|html|md)
    """,
    Sort.NOTES: r"""
        (readme|changelog|agents|claude|gemini|program|todo|journal|progress|results|experiments?|autoresearch
          |([^/]*[._-])?(notes|ideas|log|learnings|findings))\.(md|txt|rst)
        | \.gitignore | \.gitattributes
        | (\.claude|\.codex|\.vscode|\.idea)/[^/]*\.(json|toml|xml) | \.github/.*
        | (docs?|\.auto)/.*\.(md|rst|txt)
    """,
}
_SYNTAXES = {
    Syntax.HASH_CODE: r".*\.(pyi?|pyx|rb|r|jl|pl|exs?|nim|gd|mojo|tf|nix|cmake)",
    Syntax.SLASH_CODE: r"""
        .*\.(c|cc|cpp|cxx|h|hh|hpp|inl|cuh?|mm?|metal|glsl|hlsl|wgsl|cl|rs|go|zig|java|kts?|scala|gradle|groovy
          |swift|cs|dart|[cm]?[jt]sx?|vue|svelte|php|sol|s?v|json[c5]?)
    """,
    Syntax.CONFIG: r".*\.(ya?ml|toml|ini|cfg|conf|properties|gin|mk) | makefile",
    Syntax.SHELL: r".*\.(sh|bash|zsh|env|slurm|sbatch) | dockerfile",
}
# These may hold an experiment's settings too, so a change to one still counts as work.
_MAY_HOLD_SECRETS = r"""
    [^/]*\.env(\.(?!example$|sample$|template$)(local|dev\w*|prod\w*|staging|test|bak|old))? | \.env[_-][^/]*
    | kaggle\.json | [._]netrc | \.s3cfg | \.boto | \.htpasswd | \.?kubeconfig | \.docker/config\.json
    | ([^/]*[._-])?(secrets?|credentials?|api[_-]?keys?|service[_-]?account)([._-][^/]*)?
      \.(json|ya?ml|toml|ini|cfg|txt)
    | \.?((hf|wandb|api|access|auth)[_-](token|key)|token)(\.(txt|json))? | \.?secrets/.*
"""
_TESTS = r"(tests?|__tests__)/.* | test_[^/]*\.py | [^/]*(_test|_spec|\.test|\.spec)\.\w+"


def sort_of(path: str) -> Sort:
    return next((sort for sort, names in _SORTS.items() if _is_named(path, names)), Sort.WORK)


def may_hold_secrets(path: str) -> bool:
    return _is_named(path, _SORTS[Sort.SECRET]) or _is_named(path, _MAY_HOLD_SECRETS)


def syntax_of(path: str) -> Syntax:
    if not path:  # a bare hunk, which names no file
        return Syntax.HASH_CODE
    return next((syntax for syntax, names in _SYNTAXES.items() if _is_named(path, names)), Syntax.TEXT)


def is_test(path: str) -> bool:
    return _is_named(path, _TESTS)


def _is_named(path: str, names: str) -> bool:
    return re.search(rf"(^|/)({names})$", path[-300:].lower(), re.VERBOSE) is not None
