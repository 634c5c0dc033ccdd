"""Bounds on what a file may ask for, so that a damaged one fails soon and in bounded memory."""

FILE_BYTES = 256 << 20
INSTANCES = 1_000_000
DEPTH = 500
ONE_PATH_BYTES = 64 << 10  # a path is printed and drawn
# A name is repeated in the path of each descendant, and a shared string in each instance that uses it,
# so these two can be far larger than the file.
PATH_BYTES = 256 << 20
TAG_AND_ATTRIBUTE_BYTES = 32 << 20

# A mesh that is past one of these counts as its box. Meshes with the same collision data count once.
MESH_BYTES = 8 << 20  # packed, and unpacked
MESH_WINDOW_BYTES = 128 << 20  # what zstd may set aside
COLLISION_BYTES = 512 << 20
HULLS = 1_000_000  # These two are within what a table of walls takes.
HULL_POINTS = 8_000_000

CHUNKS = 100_000
CHUNK_BYTES = 256 << 20
UNPACKED_BYTES = 1 << 30

XML_ELEMENTS = 10_000_000
XML_TAG_BYTES = 1 << 20
XML_CONTROL_CHARACTERS = 1_000_000
