"""The hash behind problem keys, run seeds and fingerprints. It is part of the store format."""

from hashlib import blake2b


def compute_digest(*values: object) -> str:
    """Return 16 hex digits that hash the reprs of `values`, which must not vary by process."""
    return blake2b(ascii(values).encode(), digest_size=8).hexdigest()
