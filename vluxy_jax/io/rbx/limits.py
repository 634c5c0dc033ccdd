"""Bounds on what a file may ask for, so that a damaged one fails soon and in bounded memory."""

FILE_BYTES = 256 << 20
INSTANCES = 1_000_000
DEPTH = 500
ONE_PATH_BYTES = 64 << 10  # a path is printed and drawn
# A name is repeated in the path of each descendant, and a shared string in each instance that uses it,
# so these two can be far larger than the file.
PATH_BYTES = 256 << 20
TAG_AND_ATTRIBUTE_BYTES = 32 << 20

CHUNKS = 100_000
CHUNK_BYTES = 256 << 20
UNPACKED_BYTES = 1 << 30

XML_ELEMENTS = 10_000_000
XML_TAG_BYTES = 1 << 20
XML_CONTROL_CHARACTERS = 1_000_000
