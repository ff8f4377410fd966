"""Finds the protocol that a call names: in its scope, in its own module or in one that is imported."""

from pathlib import Path

from verify.model.errors import InputError, suggestion
from verify.notations.scribble import reader
from verify.notations.scribble.syntax import Declaration, Do, Module, Name
from verify.text.files import read_source


class Modules:
    def __init__(self, main: Module) -> None:
        self.loaded = {main.name: main}

    def called(self, call: Do, within: Module, caller: Declaration) -> tuple[Module, Declaration]:
        scope = within.scopes[caller]
        if call.caller and call.protocol in scope:
            return within, scope[call.protocol]
        if call.caller:
            way = (
                "; use 'do' for a global one" if call.protocol in within.protocols else suggestion(call.protocol, scope)
            )
            raise InputError(f"no nested protocol named '{call.protocol}' is in scope{way}", call.at)
        prefix, _, name = call.protocol.rpartition(".")
        module = within
        if prefix in within.imports:
            module = self._imported(within.imports[prefix], within)
        elif prefix not in ("", within.name, within.name.rpartition(".")[2]):
            raise InputError(f"no module named '{prefix}' is imported{suggestion(prefix, within.imports)}", call.at)
        if name not in module.protocols:
            way = f"; write 'ROLE calls {name}' for the nested one" * (name in scope)
            raise InputError(f"no protocol is named '{name}'{way or suggestion(name, module.protocols)}", call.at)
        return module, module.protocols[name]

    def _imported(self, name: Name, within: Module) -> Module:
        """The module `a.b.C` is the file `a/b/C.scr`, below the folder from which the importer's own name counts."""
        if name.text not in self.loaded:
            own, wanted = within.name.split(".")[:-1], name.text.split(".")
            while own and wanted[1:] and own[0] == wanted[0]:
                own, wanted = own[1:], wanted[1:]
            path = Path(within.path).parent.joinpath(*[".."] * len(own), *wanted[:-1], f"{wanted[-1]}.scr")
            if not path.is_file():
                raise InputError(f"the module {name.text} should be in {path}, but there is no such file", name.at)
            self.loaded[name.text] = reader.parse(read_source(str(path)))
        return self.loaded[name.text]
