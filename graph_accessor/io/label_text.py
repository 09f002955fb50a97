"""Convert node labels to text that is read back as the same labels."""

import re
import unicodedata
from collections.abc import Iterable

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value

# Control characters, line separators, surrogates, the byte order mark and noncharacters.
CONTROL_CHARACTER_PATTERN = r"[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"


def normalize_unicode(label: str) -> str:
    """Return `label` in Unicode form NFC, with ordinary spaces in place of no-break spaces."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ")


def label_to_string(label: object) -> str:
    """Return `label` as a string. A tuple gets brackets, since parentheses can mean latent."""
    text = str(label)
    has_parentheses = text.startswith("(") and text.endswith(")")
    return f"[{text[1:-1]}]" if has_parentheses and not isinstance(label, str) else text


def labels_to_strings(
    labels: Iterable[object], format_name: str, unwritable: str = CONTROL_CHARACTER_PATTERN
) -> list[str]:
    """Return `labels` as strings for the format that errors call `format_name`.

    Raise `GraphError` for a label that would not be read back: one that is empty, has a control
    character, matches the regular expression `unwritable`, or has the same text as another.
    """
    unwritable_pattern = re.compile(f"^$|{CONTROL_CHARACTER_PATTERN}|{unwritable}")
    label_by_normalized_text: dict[str, object] = {}
    texts = []
    for label in labels:
        text = label_to_string(label)
        if unwritable_pattern.search(text):
            raise GraphError(
                f"{format_name} cannot hold the label {format_value(label)}. Rename it, or write "
                "Parquet."
            )
        normalized_text = normalize_unicode(text)
        if normalized_text in label_by_normalized_text:
            colliding_labels = [label_by_normalized_text[normalized_text], label]
            raise GraphError(
                f"the labels {format_labels(colliding_labels)} look the same as text. Rename one."
            )
        label_by_normalized_text[normalized_text] = label
        texts.append(text)
    return texts


def quote_string(text: str) -> str:
    """Return `text` in double quotes, with its own quotes escaped as in DOT and dagitty."""
    return '"' + text.replace('"', '\\"') + '"'
