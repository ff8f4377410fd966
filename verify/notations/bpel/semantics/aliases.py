"""Where the properties of correlation sets stand in a message, by the aliases in the WSDL."""

from verify.notations.bpel.syntax import workflow as w
from verify.notations.bpel.syntax.xpath import Place


def key_place(message: Place, property: str) -> Place | None:
    declaration = message.variable.declaration
    path = declaration.alias(property) if declaration else None
    return None if path is None else Place(message.variable, path)


def key_places(node: w.Messaging, message: Place) -> list[Place]:
    """Those of all the sets that the activity uses."""
    return [place for use in node.correlations for name in use.properties if (place := key_place(message, name))]
