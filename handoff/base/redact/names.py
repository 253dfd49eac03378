"""What a name such as `DB_PASSWORD_PROD` or `sort_key` says about its value."""

from functools import lru_cache

from handoff.base.redact.source import word_set
from handoff.base.redact.values import is_mixed, words

# The kinds of name, by how sure each makes it that the value is a secret.
OTHER = 0  # `password_file`, `sort_key`, `bypass`
KEY = 1  # `AZURE_OPENAI_KEY`, `sig`: often something else
TOKEN = 2  # `token`, `pass`: sometimes something else
PASSWORD = 3  # `password`, `client_secret`, `API key`

FOREIGN = (
    *("密码", "密碼", "口令", "密钥", "秘钥", "密鑰", "金鑰", "私钥", "令牌", "凭证", "凭据", "授权码"),
    *("パスワード", "暗証番号", "トークン", "apiキー", "비밀번호", "암호", "토큰"),
    *("пароль", "токен", "contraseña", "şifre", "hasło", "mật khẩu", "mot de passe"),
)
# These count at the end of a longer word too, as in `PGPASSWORD`.
_ENDINGS = {
    PASSWORD: "password passwd passphrase passcode secret apikey accesskey secretkey privatekey authtoken accesstoken "
    "requirepass masterauth storepass keypass dbpass passwort kennwort wachtwoord contrasena senha",
    TOKEN: "token credential credentials authorization appkey",
}
_WORDS = {
    TOKEN: "pass passwords pwd pw psk pin creds mdp clave cookie sshpass",
    KEY: "key keys tokens secrets auth sig signature salt sessionid sk pat",
}
# Every name holds a stem. The short ones count only as words of their own: `sig`, but not `design`.
SHORT_STEMS = ("auth", "pw", "psk", "pin", "sig", "salt", "sk", "pat", "mdp", "clave")
STEMS = (
    *("pass", "pwd", "secret", "token", "key", "credential", "creds", "cookie", "sessionid", "signature"),
    *("authorization", "masterauth", "kennwort", "wachtwoord", "contrasena", "senha", *SHORT_STEMS, *FOREIGN),
)

# The word before `key`, `token` or `pass` that makes it a sure name, as in `API key` and `db_pass`
_SURE = "api access secret private auth bearer refresh bot client master encryption account license db database mysql "
_SURE += "redis smtp mail ftp ssh admin root user jwt"
# The word before `key` or `token` that makes it no secret
_HARMLESS = (
    "public pub publishable site cache sort primary foreign partition idempotency row object map storage gpg pgp "
)
_HARMLESS += "host routing dedup lookup unique page next continuation cancellation eos bos pad unk design"
# A word after the name that says which secret it is, as in `DB_PASSWORD_PROD`
_WHICH = "prod production dev development test staging stage qa uat live local old new base value b plain str string "
_WHICH += "admin root db backup primary secondary ro rw v"
# A word after the name that makes it a fact about a secret, as in `password_file`
_ABOUT = "file path dir url uri endpoint name names id ids type kind field label length len size count limit min max "
_ABOUT += "hash hashed digest expiry expires expiration ttl timeout lifetime age header prefix pattern regex re policy "
_ABOUT += "format algorithm alg method version env var ref arn error message hint prompt placeholder fingerprint chars "
_ABOUT += "usage at time stdin command cmd class sha md"


@lru_cache(maxsize=1024)
def kind_of(name: str, word_before: str = "") -> int:
    if len(name) > 20 and is_mixed(name):  # encoded data
        return OTHER
    parts = [word_before.lower(), *(word for word in words(name) if not word.isdigit())]
    for at in range(len(parts) - 1, 0, -1):
        if kind := _kind_of_word(parts[at], parts[at - 1], shouted=name.isupper() and at > 1):
            return _with_suffix(kind, parts[at + 1 :])
    return OTHER


@lru_cache(maxsize=1024)
def names_secret(key: str) -> bool:
    """Whether a field with this name holds a secret, whatever its value looks like."""
    key = key[-60:]
    lowered = key.lower()
    if lowered.endswith(
        ("password", "secret", "token", "credential", "credentials", "authorization", "cookie", *FOREIGN)
    ):
        return True
    return any(stem in lowered for stem in STEMS if stem not in SHORT_STEMS) and kind_of(key) == PASSWORD


def _kind_of_word(word: str, before: str, shouted: bool) -> int:
    kinds = [kind for kind, endings in _ENDINGS.items() if word.endswith(tuple(word_set(endings)))]
    kinds += [kind for kind, known in _WORDS.items() if word in word_set(known)]
    if not kinds or (word in ("key", "token") and before in word_set(_HARMLESS)):
        return OTHER
    if word in ("key", "token", "pass", "pwd", "pw") and before in word_set(_SURE):
        return PASSWORD
    return PASSWORD if shouted and word in ("pass", "pwd", "pw") else kinds[0]


def _with_suffix(kind: int, suffix: list[str]) -> int:
    if word_set(_WHICH).issuperset(suffix):
        return kind
    return max(kind - 1, KEY) if word_set(_ABOUT).isdisjoint(suffix) else OTHER
