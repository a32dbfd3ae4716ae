"""Reading a text, and cutting it into tokens."""

import io
import os
import re
import unicodedata
from pathlib import Path

UNSPACED = ("CJK", "HIRAGANA", "KATAKANA")  # how Unicode's names begin for Chinese and Japanese characters
# How the files begin that hold text in a form that no encoding can read.
PACKED = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!\x1a", b"%PDF-")


def read(path: str | os.PathLike[str], encoding: str = "utf-8") -> str:
    """The text of a file, with no byte-order mark, and with every line ending in a plain newline."""
    data = Path(path).read_bytes()
    if data.startswith(PACKED):
        raise ValueError(f"{path} is compressed, or is a document such as a PDF. Unpack it, or save it as plain text.")
    remedy = "Save it as UTF-8, or name its encoding, such as gb18030, cp1252 or utf-16."
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise ValueError(f"{path} is not {encoding} text. {remedy}") from None
    except LookupError:
        raise ValueError(f"There is no text encoding named {encoding!r}. Try utf-8, gb18030 or cp1252.") from None
    if "\0" in text:  # UTF-16 can pass for UTF-8, with a zero beside each letter
        raise ValueError(f"{path} holds NUL characters, so it is not {encoding} text. {remedy}")
    if not text.strip():
        raise ValueError(f"{path} is empty. Choose a file with some text in it.")
    return text


def characters(text: str) -> list[str]:
    """A token for each character. An é is the same token whether it was saved as one code point or two."""
    return list(unicodedata.normalize("NFC", text))


def words(text: str) -> list[str]:
    """A token for each word and each punctuation mark. Chinese has no spaces, so each character is a word.

    >>> words("Don't stop, 白日!")
    ["Don't", 'stop', ',', '白', '日', '!']
    """
    text = unicodedata.normalize("NFC", text)
    spaced = "".join(c for c in set(text) if _is_letter(c) and not unicodedata.name(c, "").startswith(UNSPACED))
    word = rf"[\d{spaced}]+"
    return re.findall(rf"{word}(?:['’]{word})*|\S", text)


def letters_only(text: str) -> str:
    """Lower case, with one space for each run of anything but letters.

    >>> letters_only("The Time Machine, by H. G. Wells [1898]")
    'the time machine by h g wells'
    """
    spaces = {ord(c): " " for c in set(text) if not _is_letter(c)}
    return " ".join(text.translate(spaces).lower().split())


def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LM"  # marks too, which are the vowels of Hindi and Thai
