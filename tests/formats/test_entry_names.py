import io
import tarfile

from skillkit.base.spool import Spool
from skillkit.base.tree import File
from skillkit.formats.unpack import read_archive

RAW_NAME = "данные.txt".encode("cp1251")
AS_RUSSIAN, AS_GREEK = RAW_NAME.decode("cp1251"), RAW_NAME.decode("cp1253")


def read_tar_whose_page_says(text):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz", format=tarfile.GNU_FORMAT, encoding="cp1251") as archive:
        for name, data in {"SKILL.md": text.encode(), AS_RUSSIAN: b""}.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return read_archive(File.from_bytes(stream.getvalue()), "old.tar.gz", Spool())


def test_a_name_is_read_in_the_encoding_in_which_a_page_mentions_it():
    for name in (AS_RUSSIAN, AS_GREEK):
        unpacked = read_tar_whose_page_says(f"Read {name}.")

        assert (set(unpacked.files), set(unpacked.garbled)) == ({"SKILL.md", name}, set())


def test_no_encoding_is_chosen_when_the_pages_mention_two_readings_of_a_name():
    unpacked = read_tar_whose_page_says(f"Read {AS_RUSSIAN} or {AS_GREEK}.")

    assert set(unpacked.garbled) == {RAW_NAME.decode("cp437")}
