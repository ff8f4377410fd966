"""The one table of commands. The command line, the Python API, `.checks` files and the workbench all follow it.

Each command but `serve` is the function of its name in `verify`.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from verify.api.options import Kind, Option, settings
from verify.model.errors import InputError, suggestion
from verify.model.settings import SOUNDNESS
from verify.model.verdict import Blames
from verify.text.outputs import CSV, JUNIT, SARIF


class Topic(StrEnum):
    """What a user comes to ask. The help and the manual list the commands under these, in this order."""

    FAULTS = "Can it get stuck or go wrong?"
    AGREEMENT = "Does it keep to its specification, or to its old version?"
    FIT = "Do the services fit, and what would make them fit?"
    PROPERTIES = "Does what I require of it hold?"
    VIEWS = "What does it do?"

    @property
    def commands(self) -> list["Command"]:
        return [command for command in COMMANDS.values() if command.topic is self]


class Command(NamedTuple):
    """Its help is the `question` that it answers, and then `more`."""

    name: str
    topic: Topic
    question: str
    arguments: tuple[Option, ...]
    options: tuple[Option, ...]
    more: str = ""
    blames: Blames = Blames.ALL

    def has(self, name: str) -> bool:
        return any(option.name == name for option in self.options)

    def validated(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The keyword arguments, if the command has such options and they allow these values."""
        own = {option.name: option for option in self.options}
        for name in given:
            if name not in own:
                raise InputError(f"{self.name} has no option '{name}'{suggestion(name, own)}")
        return {name: own[name].validated(value) for name, value in given.items() if value is not None}


def _model(name: str) -> Option:
    return Option(name, Kind.MODEL, required=True)


def _models(name: str) -> Option:
    return Option(name, Kind.MODEL, many=True, required=True)


BISIMILARITIES = ("weak", "strong", "branching", "divergence-weak", "divergence-branching")
_TWO_WAY = ("weak-trace", "trace", "simulation", "weak-simulation")
EQUIVALENCES = (*BISIMILARITIES, "congruence", *_TWO_WAY, "failures", "failures-divergences")
PREORDERS = (*_TWO_WAY, "failures", "failures-divergences")
MOST_DIGITS = 12

_SYSTEM = (_models("system"),)
_LINKS = ("open", "closed", "wire", "allow_fault")
_EFFORT = Option(
    "effort", Kind.INTEGER, "How many states and transitions a search for a shorter script may look at.", "N", least=0
)
_ALL = Option("all", Kind.FLAG, "List each distinct fault, not only the nearest.")
_MINIMIZE = Option(
    "minimize", Kind.TEXT, "First merge the states that are bisimilar in this sense.", choices=BISIMILARITIES
)
_BATCH = (
    Option("jobs", Kind.INTEGER, "Work in this many local processes.", "N", least=1, short="-j"),
    Option("scheduler", Kind.TEXT, "Work on the Dask cluster with this scheduler.", "ADDRESS"),
    Option("timeout", Kind.DECIMAL, "Give up on one that takes longer.", "SECONDS"),
)
_MEASURING = (
    Option(
        "notion",
        Kind.TEXT,
        "ur: each receives all that the other sends. uc: the first matches all that the second sends or receives.",
        choices=("ur", "uc"),
    ),
    Option("threshold", Kind.DECIMAL, "The degree from which two states count as matched.", "T", least=0, most=1),
    Option("matrix", Kind.FLAG, "Show the degree of each pair of states."),
    Option("iterations", Kind.INTEGER, "Refine the degrees for at most this many rounds.", "K", least=1),
    Option("round", Kind.INTEGER, "Round the degrees after each round.", "DIGITS", least=0, most=MOST_DIGITS),
    Option("synonyms", Kind.INPUT, "Names that mean the same, a group a line.", "FILE"),
    Option("wordnet", Kind.FLAG, "Match names whose words are synonyms in WordNet."),
    Option("csv", Kind.OUTPUT, "Write the matrix, or the ranking, for a spreadsheet.", "OUT", replaces=CSV),
    *settings("max_states", "hide", "ignore_guards", "bound", *_LINKS),
)

_COMMANDS = (
    Command(
        "bisim",
        Topic.AGREEMENT,
        "Do the models behave alike?",
        (_model("reference"), _models("others")),
        (Option("equivalence", Kind.TEXT, "What counts as behaving alike.", choices=EQUIVALENCES), *settings()),
        "Each of OTHERS is compared in turn with REFERENCE, the choreography or specification.",
        blames=Blames.ALL_BUT_THE_FIRST,
    ),
    Command(
        "refines",
        Topic.AGREEMENT,
        "Does an implementation stay within its specification?",
        (_model("spec"), _models("impls")),
        (Option("preorder", Kind.TEXT, "What counts as staying within it.", choices=PREORDERS), *settings()),
        "Each of IMPLS is compared in turn with SPEC.",
        blames=Blames.ALL_BUT_THE_FIRST,
    ),
    Command(
        "hml",
        Topic.PROPERTIES,
        "Does the initial state satisfy a formula of HML or the mu-calculus?",
        _SYSTEM,
        (
            Option("formula", Kind.TEXT, "For example 'X; X max= <->tt and [-]X;'."),
            Option("formula_file", Kind.INPUT, "Read the formula from this file instead; .mcf is mCRL2's.", "FILE"),
            Option("data", Kind.INPUT, "An mCRL2 model whose sorts and maps the formula may use.", "FILE"),
            *settings(),
        ),
    ),
    Command(
        "conform",
        Topic.AGREEMENT,
        "Can a service take the place of a role, or of its old version?",
        (_model("role"), _model("player")),
        (
            Option("fair", Kind.FLAG, "Also require that every partner can still finish."),
            Option("link", Kind.NAME, "Ask only about the partner on this link of the role.", "L", many=True),
            *settings("max_states", "ignore_guards", "bound"),
        ),
        "PLAYER conforms to ROLE if it makes no choice that ROLE does not make, and accepts each that ROLE accepts. "
        "It then brings no refusal or deadlock to ROLE's partners, which need not be given.",
        blames=Blames.ALL_BUT_THE_FIRST,
    ),
    Command(
        "interop",
        Topic.FIT,
        "Does each party accept whatever the others choose, and can all finish?",
        (_models("parties"),),
        settings("max_states", "replace", "ignore_guards", "queues", "bound", "adapter", "evidence", *_LINKS),
        "A party leads where it chooses the next message, and follows where its peer does. "
        "No follower may refuse its leader's choice, and someone must always be able to go on.",
    ),
    Command(
        "edits",
        Topic.AGREEMENT,
        "What changed between a role, or an old version, and its player?",
        (_model("role"), _model("player")),
        (_EFFORT, *settings("max_states", "ignore_guards", "bound")),
        blames=Blames.ALL_BUT_THE_FIRST,
    ),
    Command(
        "patch",
        Topic.FIT,
        "What is the least change that makes a party fit, and harms no other partner?",
        (_model("party"), Option("partners", Kind.MODEL, many=True)),
        (
            Option("run", Kind.INPUT, "An observed run to admit: the party's actions, one a line."),
            Option("output", Kind.OUTPUT, "Write the patched party to this .fsa file.", short="-o"),
            _EFFORT,
            *settings("max_states", "replace", "ignore_guards", "bound", *_LINKS),
        ),
        "PARTY is changed so that it is interoperable with PARTNERS, or can perform the run. "
        "Its own file is left as it is.",
        blames=Blames.AS_FOUND,
    ),
    Command(
        "sound",
        Topic.FAULTS,
        "Does the workflow always complete properly, with no dead activity and no lost message?",
        (_models("model"),),
        (
            Option("skip", Kind.TEXT, "Leave this property out.", choices=SOUNDNESS, many=True),
            *settings("max_states", "reduce", "queues", "bound", "replace", "ignore_guards", *_LINKS),
        ),
        "The files of MODEL form one system. In a folder, each BPMN diagram is checked by itself.",
    ),
    Command("deadlock", Topic.FAULTS, "Is the system free of deadlock?", _SYSTEM, (_ALL, *settings())),
    Command(
        "terminates",
        Topic.FAULTS,
        "Can the system always finish?",
        _SYSTEM,
        (Option("every_run", Kind.FLAG, "Ask that every run finishes, which any loop breaks."), _ALL, *settings()),
    ),
    Command(
        "progress",
        Topic.FAULTS,
        "Can every message still be read, and every waiting party still be served?",
        _SYSTEM,
        settings("max_states", "reduce", "queues", "bound", "replace", "ignore_guards", "adapter", "evidence", *_LINKS),
        "It suits systems that never end. The answer is for queues of any length: the search lengthens them by itself, "
        "and --bound lets it go further.",
    ),
    Command(
        "sync",
        Topic.FAULTS,
        "Do queues allow only the orders of messages that direct calls allow?",
        _SYSTEM,
        settings("max_states", "queues", "bound", "replace", "ignore_guards", *_LINKS),
    ),
    Command(
        "realizable",
        Topic.FAULTS,
        "Can parties that see only their own messages follow the protocol?",
        (_model("protocol"),),
        settings("max_states", "bound", "ignore_guards"),
        "PROTOCOL is a Scribble file or a BPMN choreography. Other commands take a role's projection as FILE:Role.",
    ),
    Command(
        "ltl",
        Topic.PROPERTIES,
        "Does every run satisfy an LTL formula?",
        _SYSTEM,
        (
            Option("formula", Kind.TEXT, "For example 'G (order -> F invoice)'.", required=True),
            Option("fair", Kind.FLAG, "Leave out runs in which a party can move for ever but never does."),
            *settings(),
        ),
    ),
    Command(
        "mediate",
        Topic.FIT,
        "Can an adapter join the services, and under which condition?",
        (_models("protocols"),),
        (
            Option("expect", Kind.NAME, "Examine only interactions that exchange this.", "MESSAGE", many=True),
            Option("emit", Kind.OUTPUT, "Write the adapter as BPEL, and the mediated system.", "DIR"),
            Option("show", Kind.INTEGER, "How many successes and failures to print.", "N", least=1),
            Option(
                "max_interactions",
                Kind.INTEGER,
                "Answer 'unknown' rather than examine more combinations of scenarios.",
                "N",
                least=1,
            ),
            *settings("adapter", "evidence", "replace", "ignore_guards", *_LINKS, "queues", "bound", "max_states"),
        ),
        "The default adapter is mockup. --queues applies only to the check of what --emit writes.",
        blames=Blames.AS_FOUND,
    ),
    Command(
        "compat",
        Topic.FIT,
        "Are two services compatible, and how nearly?",
        (_model("first"), _model("second")),
        _MEASURING,
        "The verdict is exact. A degree from 0 to 1 and a list of mismatches tell a small fault from a large one. "
        "Under --notion uc, FIRST must complement SECOND, as a server does its client.",
    ),
    Command(
        "rank",
        Topic.FIT,
        "Which candidate fits the client best?",
        (_model("client"), _models("candidates")),
        (
            *_MEASURING,
            Option("expect", Kind.NAME, "Rank by mediation, in which this must be exchanged.", "MESSAGE", many=True),
            *settings("adapter", "evidence"),
            *_BATCH,
        ),
        "CANDIDATES are files, or folders of them. One that cannot be read is listed with its error. "
        "Without --jobs, a large batch uses every core.",
    ),
    Command(
        "info",
        Topic.VIEWS,
        "How large is the reachable state space?",
        _SYSTEM,
        (_MINIMIZE, *settings()),
    ),
    Command(
        "convert",
        Topic.VIEWS,
        "Write the system in another format.",
        _SYSTEM,
        (
            Option(
                "output", Kind.OUTPUT, "The file to write. Its extension names the format.", required=True, short="-o"
            ),
            _MINIMIZE,
            *settings(),
        ),
    ),
    Command(
        "simulate",
        Topic.VIEWS,
        "Walk through the system: by hand, at random or by a witness.",
        _SYSTEM,
        (
            Option("seed", Kind.INTEGER, "Choose at random. The same seed gives the same run.", "N"),
            Option("steps", Kind.INTEGER, "The longest random run. Default: 100.", "N", least=0),
            Option("replay", Kind.INPUT, "Take the steps of a result saved with --json.", "WITNESS.json"),
            Option("run", Kind.INTEGER, "Which of the witness's runs to replay, if no name tells.", "N"),
            Option("output", Kind.OUTPUT, "Draw the run in this file: .svg, .dot or .mmd.", short="-o"),
            *settings(),
        ),
        blames=Blames.AS_FOUND,
    ),
    Command(
        "lint",
        Topic.FAULTS,
        "Do the files keep their notation's static rules?",
        (_models("paths"),),
        (Option("sarif", Kind.OUTPUT, "Also write the findings as SARIF.", "OUT.sarif", replaces=SARIF),),
        "PATHS are files, folders to search for them, and zipped BPEL projects. Warnings alone do not make it fail.",
        blames=Blames.AS_FOUND,
    ),
    Command(
        "check",
        Topic.PROPERTIES,
        "Do the checks give what they expect?",
        (Option("paths", Kind.INPUT, many=True, required=True),),
        (
            *_BATCH,
            Option("junit", Kind.OUTPUT, "Also write the results as JUnit XML.", "OUT.xml", replaces=JUNIT),
            Option("sarif", Kind.OUTPUT, "Also write the failures as SARIF.", "OUT.sarif", replaces=SARIF),
        ),
        "PATHS are .checks files, .caal projects, Workbench files, and folders to search for them.",
        blames=Blames.NONE,
    ),
    Command(
        "serve",
        Topic.VIEWS,
        "Open the workbench in a browser.",
        (),
        (
            Option("port", Kind.INTEGER, "The port on 127.0.0.1. Default: 8437, or any free one.", least=0, most=65535),
            Option("browser", Kind.FLAG, "Only print the address.", negated=True),
            Option("timeout", Kind.DECIMAL, "Stop a check that takes longer.", "SECONDS"),
            Option("memory", Kind.INTEGER, "The most memory for one check, on Linux.", "MB", least=256, most=1 << 30),
        ),
        "It reads only under the current folder, and writes only when you save.",
    ),
)
_FORMAT = Option("format", Kind.TEXT, "The notation of a model whose name and content do not tell.", "EXTENSION")
COMMANDS = {
    command.name: command._replace(options=(*command.options, _FORMAT))
    if any(argument.kind is Kind.MODEL for argument in command.arguments)
    else command
    for command in _COMMANDS
}


def command(name: str) -> Command:
    if name not in COMMANDS:
        raise InputError(f"no command is named '{name}'{suggestion(name, COMMANDS)}")
    return COMMANDS[name]
