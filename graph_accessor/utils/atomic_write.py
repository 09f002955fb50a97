"""Write files atomically, so that a failed write leaves no partial output."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graph_accessor.utils.errors import GraphError

_WRITE_PERMISSIONS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def validate_output_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` resolved, or raise GraphError if no file can be written there.

    Call it before a long computation, so that an invalid path fails early.
    """
    if not isinstance(path, str | os.PathLike):
        raise GraphError(f"expected the path of a file to write, got {type(path).__name__}.")
    output_path = Path(path).expanduser().resolve()
    if output_path.exists():
        if not output_path.is_file():
            raise GraphError(
                f"cannot write {path}: it is a directory or a device. Pass the path of a file."
            )
        # A rename checks only the directory's permissions, so it would replace a read-only file.
        if not (
            output_path.stat().st_mode & _WRITE_PERMISSIONS and os.access(output_path, os.W_OK)
        ):
            raise GraphError(
                f"cannot write {path}: it is read-only. Make it writable, or pass another path."
            )
    if not output_path.parent.is_dir():
        raise GraphError(
            f"cannot write {path}: the directory {output_path.parent} does not exist. Create it."
        )
    return output_path


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and rename it to `path` if the block succeeds.

    An existing file keeps its permissions. An OSError is raised as a GraphError.
    """
    output_path = validate_output_path(path)
    temporary_path = output_path.with_name(f".{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        yield temporary_path
        if output_path.exists():
            shutil.copymode(output_path, temporary_path)
        temporary_path.replace(output_path)
    except OSError as error:
        raise GraphError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        temporary_path.unlink(missing_ok=True)
