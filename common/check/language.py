"""The language that the checker speaks."""

from common.check import korean, messages
from common.errors import NextwordError

LANGUAGES = {
    module.LANGUAGE: {name: text for name, text in vars(module).items() if name.isupper()}
    for module in (messages, korean)
}


def set_language(language: str) -> None:
    """From now on, give verdicts and diagnoses in English ("en", the default) or Korean ("ko").

    >>> from common.check import expect, verdict
    >>> set_language("ko")
    >>> with verdict():
    ...     expect(1 + 1, 2)
    정답입니다.
    >>> set_language("en")
    """
    if language not in list(LANGUAGES):
        known = " or ".join(map(repr, LANGUAGES))
        raise NextwordError(f"`language` must be {known}, but got {language!r}")
    vars(messages).update(LANGUAGES[language])
