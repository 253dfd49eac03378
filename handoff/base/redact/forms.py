"""Finds a secret by its place in a command, a URL, a header or a turn of phrase."""

import re
from collections.abc import Iterator
from functools import cache

from handoff.base.redact.source import Place, Source, Span, pattern
from handoff.base.redact.values import (
    ODD,
    RANDOM,
    VALUE,
    WORD,
    is_generated,
    is_mixed,
    shape_of,
    span_of,
    stands_out,
    value_at,
)

# What follows a form's first words, with the secret as `VALUE` or as a group named `secret`, and how much the value
# must look like a secret.
Form = tuple[str, int]
KEY = -1  # for a user name, which counts only if no person would be called so

_SPACE = r"(?: \\\r?\n)?[ \t]{1,20}+"  # a line can be continued
# Where the program is named again, the search from there takes over.
_ARGUMENT = rf"""{_SPACE}(?!(?P=start) )(?:"[^"\n]{{0,200}}+"|'[^'\n]{{0,200}}+'|[^\s|;&]++)"""
_ARGUMENTS = rf"(?:{_ARGUMENT}){{0,14}}?{_SPACE}"
_OPTIONS = r"(?: -[A-Za-z]{1,9}+){0,4}+"
_WORD = r" [^\s-]\S{0,200}+"
_LOGIN = r"""["']?[^\s:%"']{0,100}+"""
_STRING = r"""(?=\\?["'])"""
_COOKIE = r"""[\w.-]{1,60}+=[^\s;"']"""  # its length follows
_NO_DATABASE = r"""(?![a-z_-]{1,60}+\d?(?:[\s"';]|$))"""  # in `mysql -p shop2` the password is asked for
# As in docker run -u node:node
_USER_AND_GROUP = r"(?P<user>[\w-]{1,40}):(?P=user)(?!\S)|\w{1,40}+:\d{1,5}(?!\S)|\$\("
# A key as the user name, with no password or with the filler that an API asks for in its place
_KEY = r"(?P<secret>[\w.+=~%-]{8,300}+)"
_NO_PASSWORD = r"(?:[xX]|api_token|x-oauth-basic)?"
_KEY_AS_LOGIN = rf"""\\?["']?{_KEY}["']?:{_NO_PASSWORD}(?:""|'')?(?![^\s"'`\\;|&),.])(?!\.\w)"""
_USER_ARGUMENT = rf"""["'][^"'\n]{{1,80}}+["'], ?{_STRING}"""
_NAME = r"(?:password|passphrase|token|secret|api key)\b"


def _after(lead: str, least: int = WORD) -> Form:
    return lead + VALUE, least


def _option(flags: str, least: int = WORD) -> Form:
    return _after(rf"{_ARGUMENTS}(?:{flags})[ =]?", least)


# Programs that take the secret with a flag. Capitals matter here: for mysql, -p is the password and -P the port.
_COMMANDS: dict[str, list[Form]] = {
    "mysql mariadb": [
        _after(rf"[a-z-]{{0,8}}+{_ARGUMENTS}-p"),
        _after(rf"[a-z-]{{0,8}}+{_ARGUMENTS}-p {_NO_DATABASE}", ODD),
    ],
    "sshpass": [_after(r" -p ?")],
    "redis-cli valkey-cli": [_option("-a|--pass")],
    "mongo": [_after(rf"[a-z]{{0,7}}+{_ARGUMENTS}-p ?(?!\d{{2,5}}\b)")],
    "login": [_option(r"-p(?= )(?! \d{2,5}\b)")],  # docker, podman, helm, az, oc and others
    "sqlcmd bcp mosquitto_pub mosquitto_sub ipmitool zip unzip": [_option("-P")],
    "7z 7za rar unrar": [_option("-p(?! )")],
    "ldapsearch ldapadd ldapmodify ldapwhoami": [_option("-w")],
    "ssh-keygen": [_option("-N|-P")],
    "openssl": [_option("-k(?= )"), _option("-K(?= )", RANDOM), _option("-pass(?:in|out|word)? pass:")],
    "htpasswd": [
        _after(rf"(?= -\w{{0,5}}n){_OPTIONS}{_WORD} "),  # -n: no file is named
        _after(rf"(?=(?: -\w+){{0,3}} -\w{{0,5}}b)(?! -\w{{0,5}}n){_OPTIONS}{_WORD}{_WORD} "),
    ],
    "smbclient": [_after(rf"{_ARGUMENTS}-U ?{_LOGIN}%")],
    "gh": [_after(rf" secret set{_ARGUMENTS}(?:-b|--body)[ =]")],
    "curl": [
        _after(rf"{_ARGUMENTS}(?:-b|--cookie) [\"']?[\w.-]{{1,60}}+=", ODD),
        (rf"{_ARGUMENTS}-[A-Za-z]{{1,6}}u ?{_KEY_AS_LOGIN}", KEY),  # -fsSu
    ],
    "http https xh": [
        _after(rf"{_ARGUMENTS}(?:-a|--auth)[ =]{_LOGIN}:"),
        (rf"{_ARGUMENTS}(?:-a|--auth)[ =]{_KEY_AS_LOGIN}", KEY),
    ],
    "lftp": [_after(rf"{_ARGUMENTS}-u \w{{1,40}}+,")],
    "useradd usermod upload": [_option("-p(?= )", ODD)],
    "sudo": [_after(rf" -S{_ARGUMENTS}<<< ?")],
    "-u -su -sSu --user --proxy-user": [
        _after(rf"(?<![\w-]-u)[ =]?(?!{_USER_AND_GROUP}){_LOGIN}:(?!//)"),  # curl -u dev:...
        (rf"(?<![\w-]-u)(?:=|{_SPACE})?{_KEY_AS_LOGIN}", KEY),  # curl -u ...:
        (rf"""[ =]["']?{_KEY}["']? --password[ =](?:""|''|(?!\S))""", KEY),  # wget --user=... --password=
        _after(rf"(?:name)?{_WORD} -p {_NO_DATABASE}", ODD),  # -u dev -p ..., as many programs have it
    ],
}
# In lower case. A `+` stands for a space.
_PHRASES: dict[str, list[Form]] = {
    "rabbitmqctl": [_after(rf" (?:add_user|change_password){_WORD} ")],
    "sqlplus expdp impdp": [(r"(?: -\w)? \w{1,40}+/(?P<secret>[^\s@]{1,100}+)", WORD)],
    "vault": [_after(" login ", RANDOM)],
    # echo ... | sudo -s, docker login --password-stdin, chpasswd
    "echo printf": [
        (
            rf"""(?: -n)? (?:["']?\w{{1,40}}+:)?{VALUE}["']? ?\| ?"""
            r"(?:sudo -s|(?:sudo )?chpasswd|[^|\n]{0,120}?(?:--password-stdin|--with-token|passwd --stdin))",
            WORD,
        )
    ],
    "bearer": [_after(" ", ODD)],
    "authorization": [_after(r"""\\?["']?[\]:=, ]{1,4}+\\?["']?(?:bearer|basic|token|digest|apikey|bot) """, ODD)],
    "cookie": [
        (rf"""["']?: ?["']?(?:{_COOKIE}{{0,7}}+; ?){{0,9}}+(?P<secret>{_COOKIE}{{8,}}+(?:; ?{_COOKIE}*+)*+)""", WORD)
    ],
    "identified+": [_after(r"(?:with \w{1,40}+ )?by (?=\\?')"), _after("by ", ODD)],
    "convertto-securestring": [_after(rf"(?: -string)? {_STRING}")],
    # auth=("dev", "..."), smtp.login("dev", "..."), getConnection(url, "dev", "...")
    "auth=( auth( login( credential( credentials(": [
        _after(_USER_ARGUMENT, ODD),
        (rf"""["']{_KEY}["'], ?(?P<quote>["']){_NO_PASSWORD}(?P=quote)""", KEY),
    ],
    "user": [(rf"""(?:name)?["']? ?[:=] ?["']{_KEY}["'],\s{{0,20}}+["']?pass\w{{0,4}}["']? ?[:=] ?(?:""|'')""", KEY)],
    "echo+-n printf btoa(": [(rf" ?{_KEY_AS_LOGIN}" + r"""(?=["']?(?:\)| ?\| ?base64))""", KEY)],
    "connect( connection(": [_after(rf"[^,()\n]{{1,200}}+, ?{_USER_ARGUMENT}", ODD)],
    "redis-cli": [_after(rf"{_ARGUMENTS}auth ")],
    "net+user wpa_passphrase": [_after(f"{_WORD} ", ODD)],
    "root/ admin/": [(r"(?<![/.]root/)(?<![/.]admin/)(?P<secret>[\w!@#$%^&*.-]{6,60}+)(?= ?[^\x00-\x7f])", ODD)],
    # log in with dev / ...
    "login log+in sign+in creds credentials 账号 账户 帐号 用户名": [
        _after(r"(?: with| as| using| are| is|[^\x00-\x7f]{1,4})?[: ]{0,2}+[\w.@-]{2,40}+(?: / |/|:(?!/))", ODD)
    ],
}
_PASSWORD_IN_URL = r"""(?P<secret>[^\s@"'`]{1,200}+(?:@[^\s@/?"',]{0,100}+(?=@)){0,4}+)@"""
# These start at punctuation, so they may touch the word before.
_ADDRESSES: dict[str, list[Form]] = {
    "://": [
        (rf"""[^\s/:\["']{{0,200}}+:(?!\d+[/?#]){_PASSWORD_IN_URL}""", WORD),  # not a port
        (r"(?:(?<=http://)|(?<=https://))(?P<secret>[\w-]{16,300}+)(?::[\w-]{0,20}+)?@", RANDOM),  # a token as the user
        (rf"{_KEY}:{_NO_PASSWORD}@", KEY),
    ],
    "jdbc:oracle:": [(r"\w{1,9}+:\w{1,40}+/(?P<secret>[^\s@]{1,100}+)@", WORD)],
    ":5432:": [(r"[\w*-]{1,60}+:[\w*-]{1,60}+:(?P<secret>\S++)", WORD)],  # a line of .pgpass
}
# Here the secret comes first. By cue: what follows the cue, and what ends just before it.
_LAST_WORD = (r"""(?<![!-~])["'`]?(?P<secret>[!#-&(-_a-~]{6,}+)["'`]? ?就?$""", ODD)
_BACKWARDS: dict[str, tuple[str, Form]] = {
    "@tcp(": ("", (r"\w:(?P<secret>[^\s:]{4,}+)$", WORD)),  # dev:...@tcp(db)/shop
    " is the password": ("", _LAST_WORD),
    " is my ": (_NAME, _LAST_WORD),
    " as the ": (_NAME, _LAST_WORD),
    " as my ": (_NAME, _LAST_WORD),
    " for the password": ("", _LAST_WORD),
    "是密码": ("", _LAST_WORD),
    "作为密码": ("", _LAST_WORD),
}


def _by_start(table: dict[str, list[Form]]) -> dict[str, list[Form]]:
    forms: dict[str, list[Form]] = {}
    for starts, listed in table.items():
        for start in starts.split():
            forms.setdefault(start.replace("+", " "), []).extend(listed)
    return forms


_BY_PROGRAM, _BY_PHRASE = _by_start(_COMMANDS), _by_start(_PHRASES)


def find(source: Source) -> Iterator[Span]:
    text, folded = source.text, source.folded
    if " -" in text or "\t-" in text or text.startswith("-"):
        flagged = "\n".join(line for line in text.split("\n") if "-" in line or "\\" in line)
        yield from _search(source, text, {name: forms for name, forms in _BY_PROGRAM.items() if name in flagged})
    if " " in folded or "(" in folded or "=" in folded or not folded.isascii():
        yield from _search(source, folded, _BY_PHRASE)
    if "@" in text or ":5432:" in text:
        yield from _search(source, folded, _ADDRESSES)
    for cue in [cue for cue in _BACKWARDS if cue in folded]:
        yield from _search_backwards(source, cue)


def _search_backwards(source: Source, cue: str) -> Iterator[Span]:
    rest, (before, least) = _BACKWARDS[cue]
    searched = 0
    for found in pattern(re.escape(cue) + rest).finditer(source.folded):
        start, searched = max(searched, found.start() - 200), found.end()
        yield from _accepted(source, pattern(before).finditer(source.folded, start, found.start()), least)


def _search(source: Source, text: str, forms: dict[str, list[Form]]) -> Iterator[Span]:
    for start in [start for start in forms if start in text and _starts_word(text, start)]:
        for rest, least in forms[start]:
            yield from _accepted(source, _compiled(start, rest).finditer(text), least)


def _starts_word(text: str, start: str) -> bool:
    """False if its one place is inside a word, as `use` is in `because`. That spares a short text the patterns."""
    at = text.find(start)
    return not (_needs_boundary(start) and at and "a" <= text[at - 1] <= "z") or text.find(start, at + 1) >= 0


def _needs_boundary(start: str) -> bool:
    return start.isascii() and start[0] != ":" and start[-1] != "("


@cache
def _compiled(start: str, rest: str) -> re.Pattern[str]:
    """The test for the start of a word comes after the word, since a pattern that begins with plain text is fast."""
    literal = re.escape(start)
    starts_word = rf"(?<![A-Za-z0-9]{literal})" if _needs_boundary(start) else ""
    return pattern(f"(?P<start>{literal}){starts_word}{rest}")


def _accepted(source: Source, matches: Iterator[re.Match[str]], least: int) -> Iterator[Span]:
    for found in matches:
        span = found.span("secret") if "secret" in found.re.groupindex else span_of(found)
        value = value_at(source, span)
        if _is_secret(value, source.place, least):
            yield span


def _is_secret(value: str, place: Place, least: int) -> bool:
    if least == KEY:
        return shape_of(value, place) >= ODD and (
            is_generated(value) or is_mixed(value) or shape_of(value, place) == RANDOM
        )
    return shape_of(value, place) >= least and (least == WORD or stands_out(value))
