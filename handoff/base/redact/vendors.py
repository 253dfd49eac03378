"""Finds keys that are known by their shape alone."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from handoff.base.redact.source import Source, Span, pattern
from handoff.base.redact.values import is_mixed, is_scrambled, words

_PLAIN, _DASHED, _DOTTED, _BASE64 = "[A-Za-z0-9]", r"[\w-]", r"(?:[\w-]|\.\b)", r"[\w+/=-]"

# By vendor: the prefixes, the characters that follow, and the least number of them.
KEYS = {
    "OpenAI, Anthropic, DeepSeek and others": ("sk-", _DASHED, 16),
    "Stripe": ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", _PLAIN, 12),
    "GitHub": ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w", 20),
    "GitLab": ("glpat- glrt- glrtr- gldt- glptt- glcbt- gloas- glagent-", _DOTTED, 16),
    "AWS": ("AKIA ASIA", "[A-Z0-9]", 16),
    "Amazon Bedrock": ("ABSK bedrock-api-key-", _BASE64, 60),
    "Alibaba Cloud": ("LTAI", _PLAIN, 12),
    "Tencent Cloud": ("AKID", _PLAIN, 24),
    "Volcengine": ("AKLT", _DASHED, 30),
    "Google": ("AIza", _DASHED, 30),
    "Google OAuth": ("ya29. GOCSPX-", _DOTTED, 20),
    "Slack": ("xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-", _DASHED, 10),
    "Hugging Face": ("hf_", _PLAIN, 24),
    "Groq": ("gsk_", _PLAIN, 24),
    "xAI": ("xai-", _PLAIN, 24),
    "Replicate": ("r8_", _PLAIN, 30),
    "Perplexity": ("pplx-", _PLAIN, 32),
    "NVIDIA": ("nvapi-", _DASHED, 32),
    "Cerebras": ("csk-", _PLAIN, 32),
    "Tavily": ("tvly-", _DASHED, 24),
    "LangSmith": ("lsv2_", r"\w", 32),
    "Pinecone": ("pcsk_", r"\w", 32),
    "npm": ("npm_", _PLAIN, 24),
    "PyPI": ("pypi-Ag", _DASHED, 30),
    "RubyGems": ("rubygems_", _PLAIN, 40),
    "Docker Hub": ("dckr_pat_ dckr_oat_", _DASHED, 15),
    "DigitalOcean": ("dop_v1_ doo_v1_ dor_v1_", _PLAIN, 24),
    "Vault": ("hvs. hvb. hvr.", _DASHED, 24),
    "Supabase": ("sb_secret_ sbp_", _DASHED, 24),
    "PlanetScale": ("pscale_pw_ pscale_tkn_ pscale_oauth_", _DOTTED, 24),
    "Atlassian": ("ATATT3 ATCTT3", _BASE64, 60),
    "Linear": ("lin_api_ lin_oauth_", _PLAIN, 32),
    "Notion": ("ntn_ secret_", _PLAIN, 40),
    "Sentry": ("sntrys_ sntryu_", _BASE64, 40),
    "SendGrid": ("SG.", _DOTTED, 33),
    "Shopify": ("shpat_ shpss_ shpca_", _PLAIN, 32),
    "Grafana": ("glsa_ glc_", _BASE64, 32),
    "Postman": ("PMAK-", _DASHED, 40),
    "Figma": ("figd_", _DASHED, 32),
    "Tailscale": ("tskey-", _DASHED, 24),
    "age": ("AGE-SECRET-KEY-", _PLAIN, 40),
}
_TAILS = {prefix: f"{tail}{{{least},}}+" for prefixes, tail, least in KEYS.values() for prefix in prefixes.split()}

_SHORTEST = min(len(prefix) + least for prefixes, _, least in KEYS.values() for prefix in prefixes.split())
_ONLY_KEY_CHARACTERS = bytes(byte if chr(byte).isalnum() or byte in b"_.+/=-" else 32 for byte in range(256))

# The patterns for shapes with no fixed prefix, by a cue that they hold. Each begins with plain text, which is found
# fast. A group named `head` takes in what lies before that.
_OTHERS = {
    # A PEM block, up to its end or the text's. Code that only names the first line holds no key.
    "PRIVATE KEY": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?=[^-]{0,80}?(?:[A-Za-z0-9+/]{16}|Proc-|Version:|Comment:))(?s:.*?)(?:-----END [A-Z ]{1,50}-----|\Z)",
    "PuTTY-": r"Private-Lines: \d+\s+[A-Za-z0-9+/=\s]{24,}",
    "eyJ": r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # a JSON web token
    "hooks.slack.com/": r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{20,}",
    "/api/webhooks/": r"/api/webhooks/\d{15,}+/[\w-]{40,}",  # Discord
    "/bot/v2/hook/": r"/bot/v2/hook/[0-9a-f-]{36}",  # Feishu
    ":AA": r":AA(?<=\d{8}:AA)[\w-]{30,}",  # Telegram
    ".": r"\.[A-Za-z0-9]{16}\b(?<=\b(?P<head>[0-9a-f]{32}).{17})",  # Zhipu
}
_AROUND = 40  # the characters on each side of a key that show whether it is part of encoded data


def find(source: Source) -> Iterator[Span]:
    text = source.text
    if not (long_words := _long_words(text)) and "-----" not in text:
        return
    for prefix in [prefix for prefix in _TAILS if prefix in long_words]:
        for found in _key(prefix).finditer(text):
            if _is_key(found[1][:200]) and not _is_harmless(source, *found.span()):
                yield found.span()
    for cue in [cue for cue in _OTHERS if cue in text]:
        for found in pattern(_OTHERS[cue]).finditer(text):
            if not (source.place.file and _is_placeholder(found[0][:100])):
                yield found.start(found.lastgroup or 0), found.end()


def _long_words(text: str) -> str:
    """The part of a text that can hold a key. It is mostly so small that looking for each prefix costs little."""
    found = set(text.encode("ascii", "replace").translate(_ONLY_KEY_CHARACTERS).split())
    return b" ".join([word for word in found if len(word) >= _SHORTEST]).decode()


@cache
def _key(prefix: str) -> re.Pattern[str]:
    """A key starts a word, or follows an escape such as `\\n` or `%3D`. So `task-admin-page` holds no `sk-` key."""
    literal = re.escape(prefix)
    starts = rf"(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal})|(?<=%[23][0-9A-D]{literal})"
    return pattern(f"{literal}(?:{starts})({_TAILS[prefix]})")


@lru_cache(maxsize=256)
def _is_key(tail: str) -> bool:
    """False for the rest of a name, as in `sk-learn-examples-and-notes`, and for `xxxx`."""
    runs = pattern("[A-Za-z0-9]{16,}").findall(tail)
    unbroken = any(not run.isalpha() or len(words(run)) == 1 for run in runs)
    scrambled = is_scrambled(tail) and (is_mixed(tail) or bool(pattern("[A-Za-z0-9]{8}").search(tail)))
    return (unbroken or scrambled) and not pattern("[xX]{8}").search(tail)


def _is_placeholder(key: str) -> bool:
    return bool(pattern("EXAMPLE|[xX]{8}|0{16}").search(key))


def _is_harmless(source: Source, start: int, end: int) -> bool:
    """Whether a file holds it as a placeholder, or by chance in the middle of encoded data such as a picture."""
    if not source.place.file:
        return False
    sides = source.before(start, _AROUND), source.text[end : end + _AROUND]
    encoded = all(pattern(r"[\w+/\\\s-]+").fullmatch(side) and is_mixed(side) for side in sides)
    return encoded or _is_placeholder(source.text[start:end])
