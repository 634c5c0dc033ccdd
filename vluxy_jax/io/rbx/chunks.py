"""The container of a binary file: a header, then compressed chunks."""

from collections import defaultdict
from typing import NamedTuple

import lz4.block
import zstandard

from ..._checks import check_limit
from . import limits
from .cursor import Cursor

MAGIC = b"<roblox!"
_SIGNATURE = b"\x89\xff\r\n\x1a\n"
_LZ4_BEST_RATIO = 255


class Chunk(NamedTuple):
    body: bytes
    compressed: bool
    size: int  # when unpacked
    offset: int

    def unpack(self) -> Cursor:
        what = f"the chunk at byte {self.offset:,}"
        try:
            data = _decompress(self.body, self.size) if self.compressed else self.body
        except (lz4.block.LZ4BlockError, zstandard.ZstdError) as error:
            raise ValueError(f"{what} cannot be decompressed: its data or its length is wrong") from error
        if len(data) != self.size:
            raise ValueError(f"{what} does not decompress to its stated length of {self.size:,} bytes")
        return Cursor(data, what)


def _decompress(body: bytes, size: int) -> bytes:
    """Memory follows what the body can hold, since the stated size may be false."""
    if body.startswith(zstandard.FRAME_HEADER):
        # A stream, because the one-shot call trusts the length inside the frame.
        data = bytearray()
        for piece in zstandard.ZstdDecompressor().read_to_iter(body):
            data += piece
            if len(data) > size:
                break
        return bytes(data)
    return lz4.block.decompress(body, uncompressed_size=min(size, _LZ4_BEST_RATIO * len(body)))


def split(data: bytes) -> tuple[int, dict[bytes, list[Chunk]]]:
    """The number of instances that the header states, and the chunks by name, still packed."""
    file = Cursor(data, "the file")
    _, signature, version, _, instance_count = file.unpack("8s6sHII8x")
    if signature != _SIGNATURE:
        raise ValueError("the binary signature is damaged, as happens when a file is copied or saved as text")
    if version != 0:
        raise ValueError(f"unknown version {version} of the binary format")
    check_limit(instance_count, limits.INSTANCES, "instances")

    chunks = defaultdict(list)
    count = total_size = 0
    while b"END\0" not in chunks:
        offset = len(data) - file.left
        name, packed_size, size = file.unpack("4sII4x")
        chunks[name].append(Chunk(file.take(packed_size or size), packed_size > 0, size, offset))
        count += 1
        total_size += size
        check_limit(count, limits.CHUNKS, "chunks")
        check_limit(size, limits.CHUNK_BYTES, "bytes for the length of a chunk")
        check_limit(total_size, limits.UNPACKED_BYTES, "bytes for the length of all chunks")
    return instance_count, chunks
