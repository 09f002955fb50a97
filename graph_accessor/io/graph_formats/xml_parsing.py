"""Parse XML for the GraphML, XDSL and XMLBIF readers, rejecting entity declarations."""

lazy from xml.etree import ElementTree

from graph_accessor.io.text import build_syntax_error
from graph_accessor.utils.errors import GraphError


def check_no_xml_entities(text: str) -> None:
    """Raise GraphError if `text` declares an entity, which could be huge or include a file."""
    position = text.find("<!ENTITY")
    if position >= 0:
        raise build_syntax_error(
            text, position, "declares an XML entity, which is not supported. Remove it."
        )


def parse_xml(text: str) -> ElementTree.Element:
    """Return the root element, with every tag in lowercase and without its namespace."""
    check_no_xml_entities(text)
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise GraphError(f"the XML is malformed or truncated: {error}.") from None
    for element in root.iter():
        # ElementTree writes a qualified tag as "{namespace}name".
        element.tag = element.tag.rpartition("}")[2].lower()
    return root
