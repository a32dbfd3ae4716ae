import bz2
import gzip
import lzma
import zipfile

import pytest

from tinygrad_edu.text import characters, letters_only, read, words

TEXT = "Café 白日\n\n依山𠀀\n"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("saved", "named"), [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("gb18030", "gb18030")]
)
def test_reading_does_not_depend_on_how_the_file_was_saved(tmp_path, end, saved, named):
    (tmp_path / "a.txt").write_bytes(TEXT.replace("\n", end).encode(saved))
    assert read(tmp_path / "a.txt", named) == TEXT


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (TEXT.encode("gb18030"), "utf-8", "is not utf-8 text"),
        (TEXT.encode("utf-16"), "utf-8", "is not utf-8 text"),
        ("plain".encode("utf-16-le"), "utf-8", "NUL characters, so it is not utf-8 text"),
        (b"", "utf-8", "is empty"),
        (b"\xef\xbb\xbf \r\n", "utf-8", "is empty"),
        (b"plain", "klingon", "no text encoding named 'klingon'"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, data, encoding, message):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "a.txt", encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
@pytest.mark.parametrize("packer", [gzip, bz2, lzma, zipfile])
def test_a_compressed_file_is_not_blamed_on_its_encoding(tmp_path, packer, encoding):
    if packer is zipfile:
        with zipfile.ZipFile(tmp_path / "book", "w") as archive:
            archive.writestr("book.txt", TEXT)
    else:
        (tmp_path / "book").write_bytes(packer.compress(TEXT.encode()))
    with pytest.raises(ValueError, match="is compressed.* Unpack it"):
        read(tmp_path / "book", encoding)


def test_characters():
    assert characters("e\u0301 𠀀\n") == ["é", " ", "𠀀", "\n"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It’s 1898, 'sir'.", "It’s 1898 , ' sir ' ."),
        ("用Python写诗，𠀀𠀁。", "用 Python 写 诗 ， 𠀀 𠀁 。"),
        ("cafe\u0301\u00a0привет\tनमस्ते 안녕 すし", "café привет नमस्ते 안녕 す し"),
        ("[^\\]", "[ ^ \\ ]"),
        ("", ""),
    ],
)
def test_words(text, tokens):
    assert words(text) == tokens.split()


def test_letters_only_keeps_every_script():
    assert letters_only(" _Ça_ va?\n\n12 白日，नमस्ते!") == "ça va 白日 नमस्ते"
