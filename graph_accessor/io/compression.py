"""Open gzip files and zip archives, with a limit on their uncompressed size."""

import gzip
import io
import zipfile
import zlib

from graph_accessor.utils.errors import GraphError

MAX_UNCOMPRESSED_BYTES = 1_000_000_000
_GZIP_SIGNATURE = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20


def _check_uncompressed_size(byte_count: int) -> None:
    if byte_count > MAX_UNCOMPRESSED_BYTES:
        raise GraphError(
            f"the uncompressed size of the file exceeds the limit of {MAX_UNCOMPRESSED_BYTES:,} "
            "bytes. If that size is expected, save the file without compression."
        )


def decompress_gzip(data: bytes) -> bytes:
    """Return `data` decompressed if it is in gzip format, and unchanged otherwise."""
    if not data.startswith(_GZIP_SIGNATURE):
        return data
    byte_count = 0
    try:
        # The size that a gzip file declares may be false, so count the bytes before keeping any.
        with gzip.open(io.BytesIO(data)) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                byte_count += len(chunk)
                _check_uncompressed_size(byte_count)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise GraphError(f"the file is not a valid gzip file ({error}). Save it again.") from None


def list_zip_members(data: bytes) -> list[str]:
    """Return the member names of the zip archive `data`, or an empty list if it is not one.

    Raise if decompression would add more than `MAX_UNCOMPRESSED_BYTES`. The declared sizes are
    reliable, because `zipfile` stops reading a member at its declared size.
    """
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return []
    _check_uncompressed_size(sum(member.file_size for member in members) - len(data))
    return [member.filename for member in members]
