"""A text that is searched for secrets, and what is known of where it stands."""

import re
from functools import cache

Span = tuple[int, int]

_CODE_ENDINGS = (
    "c cc cjs clj cpp cs cts cxx dart erl ex exs go groovy h hpp hs ipynb java js jsx kt kts lua m mjs ml mm mts php "
    "pl pm py pyi pyx r rb rs scala svelte swift tf ts tsx vb vue zig"
)
# As in `tests/login.py`, `login.spec.ts`, `.env.example` or `locales/de.json`
_SAMPLE_WORDS = "test tests testing testdata conftest spec specs fixture fixtures mock mocks e2e example examples "
_SAMPLE_WORDS += "sample samples template locale locales i18n l10n translations po"
# `İ` is the one letter that is longer in lower case.
_WIDE, _PLAIN = "İ：＝“”「」『』＂«»‘’（）\u3000\xa0", 'i:="""""""""\'\'()  '


class Place:
    """The kind of text. A mask costs a word but a false alarm costs a file, so a file needs better evidence."""

    def __init__(self, *, file: bool = False, code: bool = False, sample: bool = False) -> None:
        self.file = file
        self.code = code  # a value without quotes is an expression
        self.sample = sample  # made-up passwords are usual


PUBLISHED = Place()


class Source:
    """`folded` is the text in lower case with plain punctuation, and every character is where it is in `text`."""

    def __init__(self, text: str, place: Place) -> None:
        self.text, self.place = text, place
        if not text.isascii():
            for wide, plain in zip(_WIDE, _PLAIN, strict=True):
                text = text.replace(wide, plain)
        self.folded = text.replace("\t", " ").lower()

    def is_word(self, start: int, end: int) -> bool:
        """Whether no Latin letter in lower case runs on into it or out of it. `dbPin` holds the word `Pin`."""
        runs_in = start > 0 and "a" <= self.text[start - 1] <= "z" and self.text[start].islower()
        return not runs_in and not "a" <= self.text[end : end + 1] <= "z"

    def before(self, position: int, length: int) -> str:
        return self.text[max(position - length, 0) : position]


def place_of(path: str) -> Place:
    words = pattern("[A-Z]?[a-z0-9]+|[A-Z]+").findall(path)
    return Place(
        file=True,
        code=path.rpartition(".")[2].lower() in word_set(_CODE_ENDINGS),
        sample=not word_set(_SAMPLE_WORDS).isdisjoint(map(str.lower, words)),
    )


@cache
def pattern(expression: str) -> re.Pattern[str]:
    """Compiled at its first use. Without `re.ASCII`, `\\b` would miss a key that touches Chinese text."""
    return re.compile(expression, re.ASCII)


@cache
def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
