"""Finds a value that follows a name such as `password`, `API_KEY` or `密码`.

The name, the link between name and value, and the kind of text decide how much the value must look like a secret.
"""

import re
from collections.abc import Iterator

from handoff.base.redact.names import FOREIGN, KEY, OTHER, PASSWORD, SHORT_STEMS, STEMS, kind_of
from handoff.base.redact.source import Source, Span, pattern, word_set
from handoff.base.redact.values import (
    RANDOM,
    VALUE,
    WORD,
    is_generated,
    is_term,
    shape_of,
    span_of,
    stands_out,
    value_at,
    words,
)

_QUOTE = r"""\\{0,3}+["'`]"""
_NAME_END = rf"(?:{_QUOTE}|\*\*)?\]?"  # "password", **password**, env["PASSWORD"]
_GAP = r" {0,40}+"
_BREAK = r"\s{0,60}+"
_TYPE = r"(?:: ?[\w&\[\].|' ]{2,30}?| string|\[\d*\])"  # password: str =
_IS = r"(?:is|was|are|be|to|as|ist|lautet|est|es|é|è|[-=]>|→|-|—|–)"
_VERB = rf"(?: {_IS}(?: now| still| just| [a-z]{{3,8}} to)?(?: ?: ?| )| ?[:=] ?)"
# "for the staging database". At another name, the search from there takes over.
_WHOSE = r" (?:for|of|on|in|to|i|we|you|should|will|has)\b(?: (?!pass|token|secret|key)[\w.@/'%-]{1,40}+){0,6}?"
_ASIDE = r"(?: ?\([^()\n]{1,30}+\))?"  # (staging)
_CHINESE = r"(?:(?!长度|位数|数量|次数|上限|期|。|；)[^\x00-\x7f]){0,12}"  # not a length, count or term
_ELEMENT = r">\s{0,20}+(?:<!\[cdata\[)?(?=[^<]{1,300}+</(?!a>|code|b>|td|span|em|tt))"  # of XML, not of a page

# By the name of its group, each way to join a name and a value. The first that fits is taken.
_LINKS = {
    # name: DB_PASSWORD, then value: ...; key="password" value=...; Terraform's variable "password" { default = ...
    "entry": rf"{_NAME_END}(?:,| \{{)?{_BREAK}(?:{_QUOTE})?(?:value|default)(?:{_QUOTE})? ?[:=] ?",
    # password = ..., "password": ..., 'password' => ..., ${PASSWORD:-...}, <password>...
    "assigned": rf"{_NAME_END}{_TYPE}?{_GAP}(?:[:?]?=>?(?!=)|<-|<<<){_GAP}|{_QUOTE} ?:{_BREAK}(?:\[(?=\"))?|:-"
    rf"|(?: \w+=\"[^\"]{{0,40}}\")?{_ELEMENT}|</key>{_BREAK}<string>",
    # the value alone on the next line
    "block": rf":(?: [|>]-?)? ?\r?\n{_BREAK}(?:```\w{{0,9}}\s+)?(?=\S{{1,300}}+(?:[\r\n]|$))",
    "colon": rf"{_NAME_END} ?:(?!:)(?:\*\*)?+{_GAP}(?:[|>]-? |``` )?",
    # define('PASSWORD', ...), setPassword(...), env.PASSWORD || ..., | password | ..., name="password">...
    "listed": rf"(?:{_QUOTE}, ?|\(|{_NAME_END}\)? (?:===?|\|\||\?\?|or) )(?={_QUOTE})"
    rf"|{_NAME_END}{_GAP}\|{_GAP}|\"{_ELEMENT}",
    # the password for the database is ..., 密码改成...
    "said": rf"{_NAME_END}{_ASIDE}(?:{_VERB}|{_WHOSE}{_VERB}(?![a-z]{{1,20}}+ )|'s "
    rf"| ?{_CHINESE}(?:[是为為成用は는은]了?[ :，]{{0,3}}|:\s{{0,4}}))",
    # password ..., 密码...
    "beside": rf"{_NAME_END} {{1,40}}+(?:\((?=\S{{1,200}}\)))?|(?<![\x00-\x7f])[(，]?|，",
}
_LINK = "|".join(f"(?P<{link}>{expression})" for link, expression in _LINKS.items())
# The rest of the name, a link and a value, which may be marked as a kind of string: b"...", @"..."
_SUFFIX = r"(?P<suffix>(?:(?<=[a-z])[\w.-]{0,40}+(?<![.-]))?+)"
_ASCII_IS_NEAR = r"(?=[^\x00-\x7f]{0,16}+[\x00-\x7f])"  # spares Chinese prose the trial of every link
_AFTER_STEM = rf"{_SUFFIX}{_ASCII_IS_NEAR}(?:{_LINK})(?:[bnru@](?=[\"']))?{VALUE}"
_NAME_REVERSED = r"([\w.-]+)(?: ([A-Za-z]+))?"  # the name and the word before it, read backwards

_WORD_IN_SENTENCE = r"[a-z][a-z-]{0,14}+ [A-Za-z]"
_CLAUSE_END = r" {0,9}(?:$|[\r\n#,;)}，。；]|\.(?: |$)|[\w-]{1,30}: )"
_FEATURES = "forgot forgotten reset change fix add update remove invalid wrong missing no new confirm enter feat"
# What prose says of a password, as in "the password is wrong"
_REMARKS = (
    "wrong right correct incorrect invalid valid blank weak strong short long gone lost broken fine okay safe unsafe "
    "secure insecure unknown unset stale same different mandatory necessary plaintext cleartext clear here there below "
    "above shown sent kept given written known public private ready done fixed bcrypt scrypt plain null sensitive "
    "present absent available unique random simple secret what this that then also again error failure reset login "
    "command argument arguments parameter options flags switch handling prompt "
    "field input option flag file support help docs test tests never always only used"
)
_REMARK_ENDINGS = ("ed", "ing", "ble", "ly", "tion", "ive", "ent", "ant", "ful", "less", "al", "ous", "ic", "ry")
_REREAD = 120  # the end of a value that was no secret can hold the next name, as in `auth={password:"..."}`


def find(source: Source) -> Iterator[Span]:
    text = source.folded
    if (
        " " not in text and text.isascii() and not any(sign in text for sign in "=:>(,|")
    ):  # a plain path or id has no link
        return
    for stem in [stem for stem in STEMS if stem in text]:
        yield from _find_after(source, stem)


def _find_after(source: Source, stem: str) -> Iterator[Span]:
    text, at, is_short = source.folded, 0, stem in SHORT_STEMS
    harmless: set[int] = set()
    while (start := text.find(stem, at)) >= 0:
        at = start + len(stem)
        if is_short and not source.is_word(start, at):
            continue
        if not (found := pattern(_AFTER_STEM).match(text, at)) or _is_prose(source, found):
            continue
        # Logs and generated files repeat themselves, and the same surroundings get the same answer.
        surroundings = hash((source.before(start, 200), source.text[start : found.end() + 40]))
        if surroundings not in harmless and (span := _secret_in(source, found, stem)):
            yield span
            at = span[1]
        else:
            harmless.add(surroundings)
            at = max(found.end("suffix"), found.end() - _REREAD) if found["bare"] else found.end("suffix")


def _secret_in(source: Source, found: re.Match[str], stem: str) -> Span | None:
    span = span_of(found)
    shape = shape_of(value := value_at(source, span), source.place)
    return span if shape and _is_secret(_Pair(source, found, stem, value), shape) else None


def _is_prose(source: Source, found: re.Match[str]) -> bool:
    """Whether the next word simply follows the name, as in "the token expires soon". This is the commonest match."""
    return bool(found["beside"] and pattern(_WORD_IN_SENTENCE).match(source.text, found.end("beside")))


class _Pair:
    """A name and the value that follows it."""

    def __init__(self, source: Source, found: re.Match[str], stem: str, value: str) -> None:
        self.source, self.found, self.value = source, found, value
        self.link = next(filter(found.group, _LINKS), "beside")
        self.is_assigned = self.link in ("entry", "assigned") or (self.link == "colon" and bool(found["quoted"]))
        self.line = source.before(found.end("suffix"), 200).rpartition("\n")[2]  # up to the end of the name
        head = pattern(_NAME_REVERSED).match(self.line.replace("\\n", "\n")[:-100:-1])
        self.name, self.word_before = (head[1][::-1], (head[2] or "")[::-1].lower()) if head else ("", "")
        self.kind = PASSWORD if stem in FOREIGN else kind_of(self.name, self.word_before)

    def is_followed_by(self, expression: str) -> bool:
        return bool(pattern(expression).match(self.source.folded, span_of(self.found)[1]))


def _is_secret(pair: _Pair, shape: int) -> bool:
    if pair.kind == OTHER or (pair.source.place.file and _is_no_literal(pair)):
        return False
    if pair.kind == KEY:
        return shape > WORD and _is_key(pair, shape)
    if shape == WORD:
        return pair.kind == PASSWORD and _is_plain_password(pair)
    if pair.is_assigned:
        return pair.kind == PASSWORD or is_generated(pair.value) or stands_out(pair.value)
    if pair.link == "block" and pair.source.place.code:
        return is_generated(pair.value)
    return stands_out(pair.value) and (pair.kind == PASSWORD or _is_token_in_prose(pair))


def _is_key(pair: _Pair, shape: int) -> bool:
    """Prose puts fingerprints and names after `key`, and digests after `signature`."""
    if pair.is_assigned and pair.name.isupper():
        return shape == RANDOM or is_generated(pair.value) or bool(pattern(r"[!@#]\d|\d[!@#]").search(pair.value))
    if shape != RANDOM:
        return False
    if pair.is_assigned:
        return is_generated(pair.value) or bool(pattern(r"[0-9a-f-]+|[\w+/]+=+").fullmatch(pair.value))
    is_fingerprint = pattern(r"(?:0x)?(?:[0-9A-F]{16}|[0-9A-F]{40})").fullmatch(pair.value)
    return is_generated(pair.value) and not is_fingerprint and not pair.name.lower().startswith("sig")


def _is_token_in_prose(pair: _Pair) -> bool:
    """A number counts only as a PIN. With no colon, `pass` and `pin` are verbs unless a login is near."""
    name = pair.name.lower()
    if pair.value.isdigit():
        return name == "pin"
    if pair.link in ("colon", "block") or is_generated(pair.value) or name in ("pw", "pwd") or name[:2] == "--":
        return True
    if name in ("pass", "pin"):
        return bool(pattern(r"(?i)(?:user|login|admin|root|account).{0,40}$").search(pair.line))
    if pair.link == "listed" or (pair.link == "beside" and pair.source.place.file):
        return False
    return not pattern(r"[A-Za-z]{3}[_.-]|[_.-][A-Za-z]{3}").search(pair.value)


def _is_plain_password(pair: _Pair) -> bool:
    """Whether a value with nothing odd about it, such as `swordfish`, is a password all the same."""
    link, value, quoted = pair.link, pair.value, bool(pair.found["quoted"])
    if link in ("block", "listed") or (not quoted and _is_variable(pair)):
        return False
    if pair.is_assigned:
        return True
    if value.isdigit():
        return link != "beside" and not pair.source.place.file
    if _is_remark(value) or not (quoted or value.isalnum() or pattern(r"[a-z]+(?:-[a-z]+){2,}").fullmatch(value)):
        return False
    if len(value) < 6 and link != "colon":
        return False
    if link == "beside":
        return _is_argument(pair)
    if pair.source.place.file:  # only as a setting on a line of its own
        return link == "colon" and pair.line.lstrip(" -\t") == pair.name and pair.is_followed_by(_CLAUSE_END)
    return pair.word_before not in word_set(_FEATURES) and (quoted or pair.is_followed_by(_CLAUSE_END))


def _is_remark(value: str) -> bool:
    return value.lower() in word_set(_REMARKS) or value.lower().endswith(_REMARK_ENDINGS) or is_term(value)


def _is_variable(pair: _Pair) -> bool:
    """As in `connect(password=db_password)`. After a name in capitals it is the shell's literal."""
    is_name = kind_of(pair.value) != OTHER or "_" in pair.value
    return is_name and len(words(pair.value)) > 1 and not pair.name.isupper()


def _is_argument(pair: _Pair) -> bool:
    """True of `--password swordfish --host db` and SQL's `PASSWORD 'swordfish'`, but not of "--password option to"."""
    name = pair.name
    if name == "PASSWORD":
        return pair.found["quote"] == "'"
    is_setting = name.startswith("--") or name == "requirepass" or pair.word_before in ("env", "set", "setx")
    return is_setting and pair.is_followed_by(r"""["']| ?(?:$|[\r\n|&;\\-])""")


def _is_no_literal(pair: _Pair) -> bool:
    """Whether a file holds the value as an expression, or by chance among binary data."""
    value, line = pair.value, pair.line
    if "\ufffd" in value or not value.isprintable() or pair.is_followed_by(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\ufffd"):
        return True
    if pair.found["quoted"] or not pair.source.place.code:
        return False
    if pattern(r"[A-Za-z_]+$|\w+\.[A-Za-z_][\w.]*$|.*[(\[{},;|]").match(value):
        return True
    in_string_or_comment = line.count('"') % 2 or line.count("'") % 2 or pattern(r"#|//|^ *\*|/\*").search(line)
    return not (in_string_or_comment or is_generated(value))
