"""Archives as other programs write them."""

import io
import tarfile
import warnings
import zipfile


def zip_bytes(entries):
    """`entries` maps names, or `ZipInfo`s, to content. A list of pairs can repeat a name."""
    stream = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items() if isinstance(entries, dict) else entries:
            archive.writestr(name, content)
    return stream.getvalue()


def zip_with_raw_names(entries):
    """`entries` maps the bytes of each name, which the zip doesn't mark as UTF-8, to content and any extra field."""
    stand_ins = {name: chr(ord("A") + number).ljust(len(name), "#") for number, name in enumerate(entries)}
    infos = []
    for name, content in entries.items():
        info = zipfile.ZipInfo(stand_ins[name])
        text, info.extra = content if isinstance(content, tuple) else (content, b"")
        infos.append((info, text))
    data = zip_bytes(infos)
    for name, stand_in in stand_ins.items():
        data = data.replace(stand_in.encode(), name)
    return data


def zip_entry(name, mode):
    info = zipfile.ZipInfo(name)
    info.create_system, info.external_attr = 3, mode << 16
    return info


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def tar_bytes(entries):
    """`entries` maps names to text, or to a dict of `TarInfo` attributes."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in entries.items():
            info, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else b""
            info.size, info.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
            for attribute, value in content.items() if isinstance(content, dict) else ():
                setattr(info, attribute, value)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()
