"""Limits on the size of input and on time. Each is far above what real stacks need; docs/limits.md lists them."""

MIB = 1 << 20

SYMBOLS_PER_LIBRARY = 1_000_000
NAME_LENGTH = 65_536
TABLE_BYTES = 512 * MIB
BUNDLE_BYTES = 1024 * MIB  # the device code of one source file, unpacked
TEXT_FILE_BYTES = 256 * MIB
PYTHON_FILE_BYTES = 16 * MIB
ARCHIVE_MEMBERS = 200_000
ARCHIVE_BYTES = 16_384 * MIB
ARCHIVE_RATIO = 200  # unpacked size over packed size
ARCHIVE_RATIO_FROM_BYTES = 64 * MIB  # the unpacked size below which the ratio is not checked
HANDWRITTEN_BYTES = 4 * MIB  # a file that people write, such as a manifest or a profile
YAML_BYTES = 64 * MIB
YAML_DEPTH = 200
YAML_NODES = 5_000_000
YAML_ALIASED_NODES = 100_000
WALKED_BLOCKS = 4_000_000  # the blocks of machine code followed to find what one file registers
SECONDS_PER_FILE = 120
CHILD_SECONDS = 60.0  # the default of --timeout
TRIAL_SECONDS = 180.0  # the same for `doctor`, where several large imports share the processor
CASE_SECONDS = 120.0  # the same for `verify`
VALUES_OF_A_SIZE = 32  # in a kernel's `cases`
BUILD_SECONDS = 7200
IMAGE_BYTES = 512 * 1024 * MIB  # unpacked
IMAGE_MEMBERS = 5_000_000
IMAGE_LAYERS = 1000
IMAGE_FILE_BYTES = 16_384 * MIB
IMAGE_DOCUMENT_BYTES = 16 * MIB  # a manifest, a config, or a member's extended header
PATH_DEPTH = 256
FILES_IN_MEMORY_BYTES = 1024 * MIB  # lief holds a whole file; a larger one is read alone
CACHE_BYTES = 2048 * MIB
BRIEF_BYTES = 200_000
