"""Fills the placeholders of `secret_set/` with made-up values, so that the repository holds nothing like a live key.

`{secret:SHAPE}` is a value that must be hidden, and `{plain:SHAPE}` a harmless one, such as a hash. A shape is an
alphabet with a length (`hex:32`), a key of `TEMPLATES`, or `password`, `weak`, `phrase`, `uuid` or `jwt`.
"""

import base64
import json
import re
import string
import uuid

PLACEHOLDER = re.compile(r"\{(secret|plain):(\w+)(?::(\d+))?\}")
ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "base32": string.ascii_uppercase + "234567",
    "base64": ALNUM + "+/",
    "digits": string.digits,
    "hex": "0123456789abcdef",
    "letters": string.ascii_letters,
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "urlsafe": ALNUM + "-_",
}
WORDS = ["amber", "falcon", "garden", "harbor", "lantern", "maple", "orbit", "pepper", "river", "tiger", "xiaoming"]
PEM = ["-----BEGIN RSA PRIVATE" + " KEY-----", "MIIE{plain:base64:60}", *["{plain:base64:64}"] * 4]
PEM.append(PEM[0].replace("BEGIN", "END"))
# The vendors' shapes are written from memory, and carry no valid checksum.
TEMPLATES = {
    "alibaba": "LTAI5t{plain:alnum:18}",
    "anthropic": "sk-ant-api03-{plain:urlsafe:93}AA",
    "aws": "AKIA{plain:base32:16}",
    "databricks": "dapi{plain:hex:32}",
    "deepseek": "sk-{plain:hex:32}",
    "digitalocean": "dop_v1_{plain:hex:64}",
    "github": "ghp_{plain:alnum:36}",
    "github_fine": "github_pat_{plain:alnum:22}_{plain:alnum:59}",
    "gitlab": "glpat-{plain:urlsafe:20}",
    "google": "AIzaSy{plain:urlsafe:33}",
    "groq": "gsk_{plain:alnum:52}",
    "huggingface": "hf_{plain:letters:34}",
    "npm": "npm_{plain:alnum:36}",
    "openai": "sk-proj-{plain:urlsafe:74}T3BlbkFJ{plain:urlsafe:74}",
    "pem": "\n".join(PEM),
    "pem_escaped": "\\n".join(PEM),
    "pypi": "pypi-AgEIcHlwaS5vcmc{plain:urlsafe:150}",
    "sendgrid": "SG.{plain:urlsafe:22}.{plain:urlsafe:43}",
    "shopify": "shpat_{plain:hex:32}",
    "slack": "xoxb-{plain:digits:12}-{plain:digits:13}-{plain:alnum:24}",
    "slack_hook": "https://hooks.slack.com/services/T{plain:upper:10}/B{plain:upper:10}/{plain:alnum:24}",
    "stripe": "sk_live_{plain:alnum:99}",
    "telegram": "{plain:digits:10}:AA{plain:urlsafe:33}",
    "tencent": "AKID{plain:alnum:32}",
}


def fill(template, random):
    """The text, and the parts of it that must be hidden. Of a vendor's key, that is its longest random part."""
    hidden = []

    def replace(match):
        role, shape, length = match.groups()
        if shape in TEMPLATES:
            value, parts = fill(TEMPLATES[shape].replace("{plain:", "{secret:"), random)
        else:
            value = characters(shape, int(length), random) if length else MAKERS[shape](random)
            parts = [value]
        if role == "secret":
            hidden.append(max(reversed(parts), key=len))
        return value

    return PLACEHOLDER.sub(replace, template), hidden


def characters(alphabet, length, random):
    return "".join(random.choices(ALPHABETS[alphabet], k=length))


def password(random):
    """As a password manager makes one."""
    return characters("alnum", random.randint(4, 8), random) + random.choice("!@#%*_-") + characters("alnum", 6, random)


def weak(random):
    """As a person makes one up."""
    word = random.choice(WORDS)
    return random.choice([word, word.title()]) + str(random.randint(10, 2030)) + random.choice(["", "", "!"])


def jwt(random):
    parts = {"alg": "HS256", "typ": "JWT"}, {"sub": characters("digits", 8, random)}
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, characters("urlsafe", 43, random)])


MAKERS = {
    "jwt": jwt,
    "password": password,
    "phrase": lambda random: " ".join(random.sample(WORDS, 4)),
    "uuid": lambda random: str(uuid.UUID(int=random.getrandbits(128), version=4)),
    "weak": weak,
}
