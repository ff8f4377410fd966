"""Standard faults of which the project's own files give warning, though only a schema or an engine raises them.

Such faults are otherwise assumed absent. Here the WSDL is at hand and speaks against that, so a run must be replayed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from verify.model.errors import InputError
from verify.notations.bpel.project.folder import Folder
from verify.notations.bpel.project.names import reference
from verify.notations.bpel.project.schemas import Shape
from verify.notations.bpel.project.wsdl import Definitions
from verify.notations.bpel.syntax.data import attribute, child, flag, members, text_of
from verify.notations.bpel.syntax.workflow import Risk
from verify.text import xml
from verify.text.xml import Document, Element

_EXECUTABLE = "http://docs.oasis-open.org/wsbpel/2.0/process/executable"
_PLACE = re.compile(r"\$([\w-]+)(?:\.([\w-]+))?(/[\w:-]+)?")
_TRANSFORM = re.compile(r"""doXslTransform\s*\(\s*['"]([\w./-]+)['"]\s*,\s*(['"\d]?)""")


class Risks:
    def __init__(self, document: Document, definitions: Definitions, folder: Folder) -> None:
        self.document, self.definitions, self.folder = document, definitions, folder

    def of(self, activity: Element) -> tuple[Risk, ...]:
        if not self.definitions.documents or xml.namespace(activity) != _EXECUTABLE:
            return ()
        found = [*self._expressions(activity), *self._validations(activity)]
        for copy in activity.iterchildren("{*}copy"):
            if (source := child(copy, "from")) is not None and (target := child(copy, "to")) is not None:
                found += [*self._copy(copy, source, target), *self._transform(source)]
        return tuple(Risk(fault, reason, self.document.at(activity)) for fault, reason in dict(found).items())

    def _expressions(self, activity: Element) -> Iterator[tuple[str, str]]:
        if (condition := child(activity, "condition")) is not None and not (len(condition) or condition.attrib):
            text = text_of(condition)
            if re.fullmatch(r"([^\W\d]\w*)?", text) and "xpath" in self._language:
                yield "subLanguageExecutionFault", f"the condition '{text}' is not one that XPath can evaluate here"
        if (duration := child(activity, "for")) is not None:
            shape, path = self._place(duration)
            if shape and not path and shape.sort in ("int", "real", "bool"):
                yield "invalidExpressionValue", f"{text_of(duration)} is an xsd:{shape.builtin}, and no duration"

    def _validations(self, activity: Element) -> Iterator[tuple[str, str]]:
        """What was received fits its schema, so only what the process has written can fail."""
        names = attribute(activity, "variables").split() if xml.name(activity) == "validate" else []
        within = activity if flag(activity, "validate") else self.document.root
        for target in within.iter("{*}to") if names or within is activity else ():
            shape, path = self._place(target)
            is_narrow = shape and not path and (shape.enumeration or shape.sort in ("int", "real", "bool"))
            if is_narrow and (within is activity or _named(target)[0] in names):
                yield "invalidVariables", f"the value that is put into ${_named(target)[0]} may not fit its type"

    def _copy(self, copy: Element, source: Element, target: Element) -> Iterator[tuple[str, str]]:
        (given, path), (wanted, below) = self._place(source), self._place(target)
        if given and given.builtin and path and not flag(copy, "ignoreMissingFromData"):
            yield "selectionFailure", f"by its schema, {text_of(source)} selects nothing"
        if flag(copy, "keepSrcElementName") and given and wanted and not (path or below):
            names = given.name, wanted.name
            if all(names) and given.name != wanted.name:
                yield "mismatchedAssignmentFailure", "keepSrcElementName would give the target another element's name"
        if attribute(target, "partnerLink") and (literal := child(source, "literal")) is not None:
            tags = [xml.name(inner).lower() for inner in literal.iterdescendants("*")]
            if tags and not {"address", "service", "servicename"} & set(tags):
                yield "unsupportedReference", "this endpoint reference names neither an address nor a service"

    def _transform(self, source: Element) -> Iterator[tuple[str, str]]:
        if not (call := _TRANSFORM.search(text_of(source))) or call[1].startswith(("/", "..")):
            return
        home = self.folder.name(self.document.source.path)
        alike = (name for name in self.folder.names if name.rpartition("/")[2] == call[1].rpartition("/")[2])
        if not (name := self.folder.located(call[1], home) or next(filter(self.folder.has, alike), None)):
            yield "xsltStylesheetNotFound", f"the project has no style sheet {call[1]}"
        elif call[2]:
            yield "xsltInvalidSource", "doXslTransform is given a constant where it needs an element"
        elif missing := self._missing_template(name):
            yield "subLanguageExecutionFault", f"{call[1]} calls the template '{missing}', which it does not define"

    def _missing_template(self, name: str) -> str:
        with suppress(InputError):
            root = self.folder.document(name).root
            if next(root.iterchildren("{*}import", "{*}include"), None) is None:
                defined = {template.get("name") for template in root.iterchildren("{*}template")}
                called = (call.get("name", "") for call in root.iter("{*}call-template"))
                return next((template for template in called if template not in defined), "")
        return ""

    def _place(self, holder: Element) -> tuple[Shape | None, str]:
        """The shape of the variable or part that is named, and the step to a child that follows it, if one does."""
        name, part, path = _named(holder)
        scopes = holder.iterancestors("{*}scope", "{*}process") if name else ()
        found = next(
            (v for scope in scopes for v in members(scope, "variables", "variable") if v.get("name") == name), None
        )
        if found is None:
            return None, ""
        if part:
            return self.definitions.part(reference(found, "messageType"), part), path
        schemas = self.definitions.schemas
        return schemas.element(reference(found, "element")) or schemas.type(reference(found, "type")), path

    @cached_property
    def _language(self) -> str:
        return self.document.root.get("expressionLanguage", "xpath").lower()


def _named(holder: Element) -> tuple[str, str, str]:
    if name := attribute(holder, "variable"):
        return ("", "", "") if len(holder) or holder.get("property") else (name, attribute(holder, "part"), "")
    found = _PLACE.fullmatch(text_of(holder))
    return (found[1], found[2] or "", found[3] or "") if found else ("", "", "")
