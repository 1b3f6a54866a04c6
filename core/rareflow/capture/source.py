"""Opening a capture file: what it is, its bytes after any gzip, and their hash."""

import hashlib
import mmap
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from isal import isal_zlib

from rareflow.capture.model import Bytes
from rareflow.errors import CaptureError
from rareflow.task import Task

_PCAP_MAGICS = [bytes.fromhex(magic) for magic in ("a1b2c3d4", "a1b23c4d", "a1b2cd34")]
_MAGICS = {b"\n\r\r\n", *_PCAP_MAGICS, *(magic[::-1] for magic in _PCAP_MAGICS)}
_GZIP = b"\x1f\x8b"
_ARCHIVES = {
    b"PK\x03\x04": "zip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zX": "xz",
    b"BZh": "bzip2",
    b"7z\xbc\xaf": "7z",
}
_CHUNK, _PACKED_CHUNK = 2**22, 2**20
_HASH_CHUNK = 2**27  # large, since after each the thread must win the interpreter lock back
_SMALL = 2**20


@dataclass(frozen=True)
class Source:
    data: Bytes
    sha256: str
    warning: str | None = None


def check_capture(path: Path) -> bool:
    """Refuse, from its first bytes, a file that is neither a capture nor gzipped. Says if it is gzipped."""
    with _open(path) as file:
        return _is_packed(file)


def open_source(
    path: Path, scratch: Path | None = None, task: Task | None = None, hashed: bool = True
) -> Source:
    """Map a capture into memory. A gzipped one is first unpacked to a nameless file in `scratch`."""
    task = task or Task()
    with _open(path) as file:
        if _is_packed(file):
            return _unpack(file, scratch, task)
        if not hashed:
            return Source(map_file(file), "")
        data, digest = map_file(file), hashlib.sha256()
        for start in range(0, len(data), _HASH_CHUNK):
            task.report("Hashing", start / len(data))
            digest.update(data[start : start + _HASH_CHUNK].data)
        return Source(data, digest.hexdigest())


def _open(path: Path) -> IO[bytes]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise CaptureError("is a pipe or a device: save it as a file first")
        return path.open("rb")
    except FileNotFoundError as error:
        raise CaptureError("does not exist") from error
    except OSError as error:
        raise CaptureError(f"cannot be read ({error.strerror})") from error


def _is_packed(file: IO[bytes]) -> bool:
    magic = file.read(4)
    file.seek(0)
    if not magic.startswith(_GZIP):
        _check_magic(magic)
    return magic.startswith(_GZIP)


def spool(scratch: Path | None) -> IO[bytes]:
    """A nameless file, which stays in memory while it is small."""
    return tempfile.SpooledTemporaryFile(_SMALL, dir=str(scratch) if scratch else None)


def map_file(file: IO[bytes], dtype: Any = np.uint8) -> Any:
    """A read-only array over a whole file. Its pages are the file's, and so take no private memory."""
    file.flush()
    if file.seek(0, 2) > _SMALL:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype)
    file.seek(0)
    return np.frombuffer(file.read(), dtype)


def _check_magic(magic: bytes) -> None:
    if not magic:
        raise CaptureError("is empty")
    for signature, name in _ARCHIVES.items():
        if magic.startswith(signature):
            raise CaptureError(f"is a {name} archive, not a capture: unpack it first")
    if magic not in _MAGICS:
        raise CaptureError("is not a pcap or pcapng capture")


def _unpack(file: IO[bytes], scratch: Path | None, task: Task) -> Source:
    digest, warning = hashlib.sha256(), None
    with spool(scratch) as plain:
        try:
            for chunk in filter(None, _inflate(file)):
                task.report("Unpacking", 0)
                if plain.tell() == 0:
                    _check_magic(chunk[:4])
                digest.update(chunk)
                plain.write(chunk)
        except EOFError:
            warning = "its gzip stream is cut off"
        except isal_zlib.error as error:  # type: ignore[misc]
            raise CaptureError(f"is a damaged gzip file ({error})") from error
        if plain.tell() == 0:
            raise CaptureError("is a gzip file with nothing readable in it")
        return Source(map_file(plain), digest.hexdigest(), warning)


def _inflate(file: IO[bytes]) -> Iterator[bytes]:
    """isal's own file reader drops its last buffer when a stream is cut off."""
    packed = b""
    while packed := (packed or file.read(_PACKED_CHUNK)).lstrip(b"\0"):
        member = isal_zlib.decompressobj(16 + isal_zlib.MAX_WBITS)
        while not member.eof:
            packed = packed or file.read(_PACKED_CHUNK)
            chunk = member.decompress(packed, _CHUNK)
            if not (packed or chunk or member.eof):
                raise EOFError
            packed = member.unconsumed_tail
            yield chunk
        packed = member.unused_data
