"""Where a value ends, and how much it looks like a secret."""

import re
from functools import lru_cache

from handoff.base.redact.source import Place, Source, Span, pattern, word_set

MASK = "[redacted]"

# How much a value looks like a secret. The weaker the sign before a value, the more it must look like one.
NOTHING = 0  # `${DB_PASSWORD}`, `<token>`, `false`, `./key.pem`
WORD = 1  # `swordfish`
ODD = 2  # `swordfish7`, `p@ss-word`
RANDOM = 3  # sixteen or more characters that spell nothing

_JUDGED = 200  # the characters of a value that are looked at

# "a b", 'a b' or `a b`, also as \"a b\" inside another string
_INSIDE_QUOTES = r"(?!(?P=quote))(?:[^\\\n]|\\.)"
_QUOTED = rf"""(?P<quote>\\{{0,3}}+["'`])(?![ ,)])(?P<quoted>(?:{_INSIDE_QUOTES}){{1,300}}+)(?P=quote)(?!\w)"""
# Without quotes, a value is made of these.
_BARE_PARTS = (
    r"[!#-%(-+\--:=>@-\[\]-_a-~]++",  # printable ASCII, except quotes and the signs below
    r"[&;,?](?![\w-]{1,30}+(?:[=:]| \w+=))",  # unless the next setting starts, as in &user= or ;User Id=
    r"<(?!/|br)",  # unless a tag starts
    r"""\\(?![nrt"'\\])""",  # unless it is an escape
)
VALUE = rf"""(?:{_QUOTED}|(?:\\?["'`])?(?=\S{{4}})(?P<bare>(?:{"|".join(_BARE_PARTS)})++))"""

_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"  # `getHTTPToken2` is get, HTTP, Token, 2
_SPEAKABLE = r"(?i)(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]{3,}"
_SHORT_WORDS = "db id js ts py md my ui to of in is by on cfg pwd src ssh ssl tls jwt http html css sql str tmp ctx"

# What stands in for a secret, or is plainly something else
_STAND_INS = (
    r"\$[{(]|.*(?:\$\{|\$\(\w)",  # ${NAME}, $(command)
    r".*(?:\{\{|\{\w*\}|#\{|<%)|\{[\w.]*(?:[}(\[:!]|$)",  # {{ name }}, {name}, {read()
    r"%(?:\w+%$|\(\w+\)|[sdrvq]\b)|.*%s$",  # %NAME%, %(name)s
    r"@\w+@$|__\w+__$",  # @NAME@, __NAME__
    r"<[^>]*>$|<[A-Za-z_-]+$|.*(?:&lt;|&#x3C;)",  # <token>, <your token
    r"\[[A-Za-z _-]*\]?$",  # [token], and a mask, whole or cut
    r".*(?:xxxx|XXXX|\*\*\*|\.\.\.|…|•••)|[\W_]+$",  # xxxx, abc...
    r"\$(?:2[abxy]|argon2\w*|[156y]|apr1)\$|ENC[(\[]|sha\d+[-:]",  # a hash, or encrypted
    r"[a-z][\w+.-]*://|arn:",  # an address
    r"[\^~<>=v]*\d+\.\d+\.[\dx]",  # a version
    r"[\d.:]*\d:\d+(?:/\w+)?$",  # ports or ids, 3306:3306
    r".*(?:\[\^|\(\?[:P=!<]|\\[wdsSx]|\]\{\d|\][+*])",  # a regular expression
)
# These count only if they are made of words, since a random password can begin like any of them.
_REFERENCES = (
    r"\$(?:env:)?[A-Za-z_]\w*(?:$|[-./\[:])",  # $NAME
    r"[&*!@(\[]{0,2}[A-Za-z_][\w.:>?!-]*[(\[](?:$|.*[)\],(\[]$|[\w.]+$)",  # read(), env[NAME]
    r"[A-Z]\w*<[A-Za-z]",  # Option<String>
    r"(?:self|this|process|os|env|config|settings|args|req|request|var|secrets)\.",  # self.password2
    r"[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+)+$",  # user.password
    r"(?:~|\.{0,2})/[\w.]|[A-Za-z]:\\|[\w.@-]+(?:/[\w.@-]+){2,}/?$",  # a path
    r"[\w./-]+\.(?:pem|key|crt|pub|txt|json|ya?ml|toml|env|md|py|[jt]sx?|go|rs|java|sh|html|conf|p12|log)$",  # a file
    r"[\w./-]+\.\w+:\d+",  # login.c:433
    r"--?[a-z][a-z-]*(?:=|$)",  # a flag
    r"[*&!:]{1,2}[A-Za-z_]+$",  # a YAML alias or tag, *args
    r"[A-Z]+(?:_[A-Z\d]+)*_[A-Z]+\d?$",  # the name of a variable
    r"(?i:(?:your|insert|enter|replace|paste)[_ -]|your[a-z]+$|.*[_ -]here$)",  # your-key-here
)
_KEYWORDS = (
    "true false null none nil undefined yes off auto empty required optional default include omit same-origin "
    "str string int bool boolean bytes any text varchar char object number secretstr await new function lambda "
    "password passwd pass pwd passphrase secret token key apikey value redacted hidden masked placeholder todo tbd "
    "bearer basic read write inherit stdin prompt enabled disabled"
)
# Words with digits that prose puts beside "password" and "token"
_STANDARDS = (
    "sha|md|aes|rsa|des|sm|[hrep]s|ed|x|utf|base|argon|pbkdf|pkcs|oauth|ipv|tls|u?int|[iuf]|float|http|fido|rfc"
)
_UNITS = "[kmg]i?b?|m?s|[hdx%]|min|sec|bits?|bytes?|px|st|nd|rd|th"
_TERMS = (
    rf"(?:{_STANDARDS}|cve|python|gpt|iso)[-_#v]?[\d.]+(?:[a-z]{{1,3}}|(?:[-_/][a-z\d]+)+)?",  # sha256, aes-256-gcm
    r"v?\d+(?:[.:/-]\d+)+[\w.+~:-]*|v\d+",  # a version or a date
    rf"[<>=~(]*\d[\d,.]*(?:{_UNITS}|[-+][a-z-]*)",  # 3600s, 32-bit
    r"\(?[#@][\w-]+\)?",  # #123, @someone
    r"[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+",  # an email address
    r"[a-z_.-]+[?!*]+",  # wrong?
    r"[\w.-]+=(?:[a-z\d]{0,5}|[a-z_-]+)",  # ttl=60
)
# _private2, read+write, expiry.1, sm2.encrypt, a_long_name2
_CODE_WORD = r"_|[A-Za-z]+[+=&*][A-Za-z_]+$|[\w-]+\.(?:\w{1,3}|[a-z][A-Za-z_]+)$|.*[a-z]_[a-z]+_"
_TICKET = r"[A-Z]{2,8}-\d{1,5}"

# A file may hold these: the words of a made-up password, and the defaults of development databases.
_DUMMIES = "test testing fake dummy example sample mock demo foo bar baz changeme change placeholder invalid wrong "
_DUMMIES += "not dev development local insecure my some"
_STOCK = "postgres postgresql mysql root admin guest user redis minio minioadmin mariadb rabbitmq mongo "
_STOCK += "changeit anonymous"
_NAMING = r"pass|pwd|secret|token|key|credential"


def span_of(found: re.Match[str]) -> Span:
    """The value in a match of `VALUE`, without its quotes or the punctuation of the sentence around it."""
    if found["quoted"]:
        return found.span("quoted")
    start, bare = found.start("bare"), found["bare"]
    if bare.startswith("**") and bare.strip("*"):  # bold
        start, bare = start + 2, bare[2:]
    if bare[-1].isalnum():
        return start, start + len(bare)
    closers = "".join(closer for opener, closer in ("()", "[]", "{}") if opener not in bare)
    return start, start + len(bare.rstrip(".,;:" + closers).removesuffix("**"))


def value_at(source: Source, span: Span) -> str:
    return source.text[span[0] : min(span[1], span[0] + _JUDGED)]


def words(name: str) -> list[str]:
    return [piece.lower() for piece in pattern(_PIECE).findall(name)]


def is_scrambled(value: str) -> bool:
    """Whether words make up less than half of its letters and digits, or digits or capitals break it up."""
    pieces = words(value)
    spoken = [piece for piece in pieces if piece in word_set(_SHORT_WORDS) or pattern(_SPEAKABLE).fullmatch(piece)]
    length = sum(map(len, pieces))
    if 2 * sum(map(len, spoken)) < length or len(pattern(r"[A-Za-z]\d+(?=[A-Za-z])").findall(value)) >= 3:
        return True
    return len(pieces) - len(spoken) >= 3 and length < 3 * len(pieces)


def is_mixed(value: str) -> bool:
    """Whether it is scrambled and has letters of both cases, as no name or path has."""
    return value != value.lower() and value != value.upper() and is_scrambled(value)


def is_generated(value: str) -> bool:
    """Whether it is one scrambled run of letters and digits, too long or too mixed for a name."""
    runs = pattern(r"[\w+/=.~-]{8,}").fullmatch(value) and pattern("[A-Za-z0-9]{8,}").findall(value)
    changes = len(pattern(r"[A-Za-z]\d|\d[A-Za-z]").findall(value))
    is_broken_up = changes >= 2 or (len(value) >= 20 and len(value) < 3 * len(words(value)))
    return bool(runs) and is_broken_up and is_scrambled(value) and (len(value) >= 16 or is_mixed(value))


@lru_cache(maxsize=256)
def stands_out(value: str) -> bool:
    """Whether an odd value cannot be a term, a path or a piece of code, as other odd words in prose are."""
    if is_term(value):
        return False
    if pattern(r"[A-Za-z]+").fullmatch(value):  # few words and many capitals, unlike `NSHTTPResponse`
        return len(words(value)) * 3 > len(value)
    if pattern(r"[\w!@#$%^&*+?~.=-]+").fullmatch(value):
        return not pattern(_CODE_WORD).match(value) or is_generated(value)
    return "\\" not in value and is_mixed(value) and any(map(str.isdigit, value))


def is_term(value: str) -> bool:
    """Whether prose could hold it as an ordinary word, for all its digits or signs."""
    if pattern(_TICKET).fullmatch(value):
        return True
    return bool(pattern("|".join(_TERMS)).fullmatch(value.lower())) and not (len(value) > 9 and is_mixed(value))


@lru_cache(maxsize=1024)
def shape_of(value: str, place: Place) -> int:
    if len(value) < 4 or _stands_in(value):
        return NOTHING
    found = _shape(value)
    return NOTHING if place.file and _is_made_up(value, found, place) else found


def _stands_in(value: str) -> bool:
    if value.lower() in word_set(_KEYWORDS) or pattern("|".join(_STAND_INS)).match(value):
        return True
    return bool(pattern("|".join(_REFERENCES)).match(value)) and not is_mixed(value)


def _shape(value: str) -> int:
    if " " in value or (not value.isascii() and len(value) > 30):
        return WORD
    if len(value) >= 16 and value.isascii() and not value.isdigit() and is_scrambled(value):
        return RANDOM
    return ODD if len(value) >= 6 and (pattern(r"[0-9!@#$%^&*+=?~]").search(value) or is_mixed(value)) else WORD


def _is_made_up(value: str, shape: int, place: Place) -> bool:
    """Whether it is a label, a well-known default or a test's invention."""
    lowered = value.lower()
    if "example" in lowered or (shape == RANDOM and pattern("12345678|abcdefgh|00000000").search(lowered)):
        return True
    if shape == RANDOM:
        return False
    if place.sample:
        spelled_out = lowered.translate(str.maketrans("@0345$1", "aoeassi"))  # P@ssw0rd
        return shape == WORD or not is_mixed(value) or bool(pattern(_NAMING).search(spelled_out))
    if not word_set(_DUMMIES).isdisjoint(pattern("[_ .-]").split(lowered)):
        return True
    return shape == WORD and _is_label(value)


def _is_label(value: str) -> bool:
    if " " in value:  # only four or more plain words are taken for a passphrase
        return not pattern(r"(?:[a-z]{4,} ){3,}[a-z]{3,}").fullmatch(value) or "pass" in value
    named = pattern(rf"{_NAMING}|contrase|senha|^[.#]").search(value.lower())
    return bool(named) or not value.isascii() or len(value) < 6 or value.lower() in word_set(_STOCK)
