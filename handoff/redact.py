"""Finds secrets in the few fields that are published.

Every pattern runs with `re.ASCII`: otherwise `\\b` misses a key that touches Chinese text.
"""

import re
from functools import cache, lru_cache

MASK = "[redacted]"

_NAME = r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|access|private|secret|account)[_ -]?key)"
_CHINESE_NAME = "(?:密码|密钥|秘钥|令牌|口令)"
_VALUE = r"""(?:"[^"\n]{1,300}"|'[^'\n]{1,300}'|[!#-&(-~]{4,})"""
# After a bare "is" or a colon in prose, only a word with a digit or symbol in it is taken for a secret.
_ODD_VALUE = r"(?=[!-~]{0,60}[0-9!@#$%^&*+=])[!-~]{6,}"

# The whole match is the secret.
_SHAPES = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z ]{1,50}-----|\Z)",
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{12,}",
    r"\bsk-(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{16,}",
    r"\b[sr]k_(?:live|test)_\w{12,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}|AKID[A-Za-z0-9]{24,}|LTAI[A-Za-z0-9]{12,}",
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}",
    r"xox[a-z]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,}",
    r"\b(?:npm|hf|gsk|whsec|dop_v1)_[A-Za-z0-9]{24,}|\bxai-[A-Za-z0-9]{24,}|pypi-AgE[\w-]{30,}",
    r"\bSG\.[\w-]{16,}\.[\w-]{16,}|\b[0-9a-f]{32}\.[A-Za-z0-9]{16}\b",
    r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
# What leads up to a secret, which stays, and the secret.
_SETTINGS = (
    (r"://", r"[^\s/:@]{0,200}:(?!\d+/)\S{1,300}(?=@)"),
    (r"https?://", r"[^\s/:@]{16,300}(?=@)"),
    (r"authorization[\"']? ?[:=] ?[\"']?(?:bearer |basic |token )", r"[\w.~+/=-]{6,}"),
    (r"\bbearer ", r"(?=[\w.~+/=-]{0,60}\d)[\w.~+/=-]{12,}"),
    (rf"(?:{_NAME}|_pass|pwd|[?&]sig(?:nature)?) ?= ?", _VALUE),
    (rf"{_NAME}(?:[\"']: ?|: ?(?=[\"']))", _VALUE),
    (rf"(?:{_NAME}|_key)[:= ] ?", r"[A-Za-z0-9+/_-]{20}[!-~]*"),
    (r"\b(?:mysql\w*|mariadb)\b[^|;&\n]{0,200}? -p|\bsshpass -p ?|\bcookie: ?", _VALUE),
    (rf"--[a-z-]{{0,20}}{_NAME} (?!-)", _VALUE),
    (r"(?:^| )(?:-u|--user) [^\s:]{1,100}:", r"[!-~]{4,}"),
    (r"pass(?:word|wd|phrase): ?", _VALUE),
    (rf"(?:{_NAME}(?: ?: ?| is )|password |{_CHINESE_NAME} ?[:：=是为]? ?)", _ODD_VALUE),
)
# Each match of `_SETTINGS` holds one of these. Most text has none, and is spared that slow search.
_CUES = (
    "://", "authorization", "bearer ", "pass", "secret", "token", "credential", "key", "pwd", "?sig", "&sig", "mysql",
    "mariadb", "cookie", "-u ", "--user ", "密", "秘钥", "令牌", "口令",
)  # fmt: skip


@cache
def _shapes() -> re.Pattern[str]:
    return re.compile("|".join(_SHAPES), re.ASCII)


@cache
def _settings() -> re.Pattern[str]:
    pattern = "|".join(f"({lead})(?!{re.escape(MASK)}){value}" for lead, value in _SETTINGS)
    return re.compile(pattern, re.ASCII | re.IGNORECASE)


def redact(text: str) -> str:
    text = _shapes().sub(MASK, text)
    if not any(map(text.lower().__contains__, _CUES)):
        return text
    return _settings().sub(lambda found: found[found.lastindex or 0] + MASK, text)


def holds_secret(source: str) -> bool:
    """For whole files. In code `token = read()` is no secret, so here a name counts only before a key-like literal."""
    if _shapes().search(source):
        return True
    lowered = source.lower()
    literal = rf"""{_NAME}["']? ?[:=] ?["']?(?=[a-z+/_-]{{0,60}}[0-9])[a-z0-9+/_-]{{16,}}(?![\w.(])"""
    return any(
        re.search(pattern, lowered, re.ASCII) for pattern in (literal, r"://[^\s/:@]{0,100}:[^\s/@${<]{12,100}@")
    )


@lru_cache(maxsize=1024)
def names_secret(key: str) -> bool:
    """Whether a field with this name holds a secret, whatever its value looks like."""
    return re.search(rf"(?:{_NAME}|authorization|cookie)$", key[-40:], re.ASCII | re.IGNORECASE) is not None


def without_credentials(url: str) -> str:
    """A remote URL without its password or token. An ssh user name is part of the address and stays."""
    found = re.fullmatch(r"([a-z][a-z0-9+.-]*)://(?:([^/]*)@)?([^?#]*).*", url, re.IGNORECASE | re.DOTALL)
    if not found:
        return url
    scheme, login, rest = found.groups()
    user = f"{login.partition(':')[0]}@" if login and "ssh" in scheme else ""
    return f"{scheme}://{user}{rest}"
