"""Does the initial state satisfy a formula of the modal mu-calculus?

The witness of a failure is a play of the satisfaction game, in which the refuter plays to win and the
prover holds out as long as it can.
"""

from collections.abc import Sequence
from dataclasses import replace

from verify.checks import gate
from verify.kernels.steps import Steps
from verify.logics.mu.direct import Direct, Opening
from verify.logics.mu.satisfaction import Evaluation, evaluate
from verify.model.errors import InputError, InternalError, listing, suggestion
from verify.model.lts import LTS
from verify.model.modal import Formula, Op, Property
from verify.model.source import Span
from verify.model.tuning import tuning
from verify.model.verdict import Outcome, Remark, Run, Verdict, Witness

_MOST_IDLE = 5
_WEAK = (Op.WEAK_DIAMOND, Op.WEAK_BOX, Op.UNTIL)
_UPSETTING = {
    True: {Op.NOT, Op.BOX, Op.WEAK_BOX},
    False: {Op.NOT, Op.DIAMOND, Op.WEAK_DIAMOND, Op.UNTIL, Op.LOOPS, Op.FINAL},
}
"""For each answer, the operators through which more steps could overturn it."""


def check(lts: LTS, written: Property) -> Verdict:
    formula = written.over(lts.used_actions() if written.needs_all_labels else lts.actions[1:])
    verdict = _check(lts, formula)
    return verdict.assuming(*formula.assumptions)


def _check(lts: LTS, formula: Formula) -> Verdict:
    if Op.FINAL in formula.ops and lts.final is None:
        raise InputError(f"the formula uses 'final', but {lts.name} has no final states; give --final ACTION")
    is_large = lts.unexplored is None and lts.transitions >= tuning().without_a_game
    evaluation = (Direct.of(lts, formula) if is_large else None) or evaluate(lts, formula)
    # A formula that fewer steps could not falsify holds whichever added ones are real. A failure needs a real play.
    rests_on_added = lts.added and not (evaluation.holds and _UPSETTING[False].isdisjoint(formula.ops))
    if rests_on_added or (lts.dropped and not _UPSETTING[evaluation.holds].isdisjoint(formula.ops)):
        return gate.unknown(f"the formula is {str(evaluation.holds).lower()} of the model of {lts.name}", lts.gaps)
    if evaluation.holds:
        return success(lts, formula)
    if isinstance(evaluation, Direct):
        return failure(lts, formula, _play_after(lts, formula, evaluation.opening()))
    return failure(lts, formula, play(lts, formula, evaluation))


def _play_after(lts: LTS, formula: Formula, opening: Opening) -> Witness:
    """Only the game for what is left of the formula is made."""
    rest = evaluate(replace(lts, initial=opening.state), replace(formula, root=opening.node))
    if rest.holds:
        raise InternalError("the game and the direct evaluation disagree")
    return play(lts, formula, rest, before=opening.run, has_alternatives=opening.has_alternatives)


def success(lts: LTS, formula: Formula) -> Verdict:
    return Verdict(Outcome.HOLDS, f"{lts.name} satisfies the formula.", caveats=_idle_actions(lts, formula))


def failure(lts: LTS, formula: Formula, witness: Witness) -> Verdict:
    summary = f"{lts.name} does not satisfy the formula."
    return Verdict(Outcome.FAILS, summary, witness, caveats=_idle_actions(lts, formula))


def _idle_actions(lts: LTS, formula: Formula) -> tuple[Remark, ...]:
    if lts.dropped:
        return ()
    known = dict.fromkeys(lts.used_actions() if lts.unexplored is None else lts.actions[1:])
    idle = [action for action in formula.mentions if action not in known]
    texts = [
        f"The formula names '{action}', which {lts.name} never does visibly{suggestion(action, known)}"
        for action in idle[:_MOST_IDLE]
    ]
    if rest := idle[_MOST_IDLE:]:
        texts.append(f"Nor does it do {listing(rest)}")
    return tuple(Remark(text if text.endswith("?") else f"{text}.") for text in texts)


def play(
    lts: LTS,
    formula: Formula,
    evaluation: Evaluation,
    position: int = 0,
    before: Sequence[int] = (),
    *,
    has_alternatives: bool = False,
) -> Witness:
    """From a position that the refuter wins, to which the transitions `before` lead."""
    product, arena = evaluation.product, evaluation.arena
    run = list(before)
    visited: dict[int, int] = {}
    places: tuple[Span, ...] = ()
    while position not in visited and arena.offsets[position] < arena.offsets[position + 1]:
        visited[position] = len(run)
        if evaluation.proved[position]:
            raise InternalError("the refuter's strategy leaves its winning region")
        edges = range(arena.offsets[position], arena.offsets[position + 1])
        edge = int(arena.choice[position]) if arena.choice[position] in edges else edges[0]
        if arena.provers[position] and len(edges) > 1:
            has_alternatives = True
        run += [transition for part, transition in product.move(position, edge).parts if part == 0]
        position = int(arena.targets[edge])

    state, (node, negated) = product.vector(position)[0], evaluation.node(position)
    loop = visited[position] if visited.get(position, len(run)) < len(run) else None
    if position in visited:
        cycle = list(visited)[list(visited).index(position) :]
        node, negated = evaluation.node(cycle[int(evaluation.priorities[cycle].argmax())])
    if formula.ops[node] in _WEAK and position in visited:
        finding = "Silent steps can go on for ever here, and never give what the formula asks."
    elif position in visited:
        name, at, _ = formula.variables[node]
        kind = "negated greatest" if negated else "least"
        subject = f"The {kind} fixed point '{name}' is put off" if name else "A repetition in a modality goes on"
        finding = f"{subject} for ever: what it waits for never comes."
        places = (at,) if at and at.source.path != "formula" else ()
    else:
        finding = _dead_end(formula, node, negated)
    findings = [Remark(finding, places + lts.state(state).places[:3])]
    if has_alternatives:
        findings.append(
            Remark("Where the formula leaves a choice on the way, this run shows one; the others fail too.")
        )
    offers = None if loop is not None else Steps(*lts.graph).offers(state, formula.ops[node] in _WEAK)
    return Witness("play", (Run.through(lts, run, loop=loop, offers=offers),), tuple(findings))


def _dead_end(formula: Formula, node: int, negated: bool) -> str:
    op = formula.ops[node]
    if op in (Op.FINAL, Op.LOOPS):
        quality = "final" if op == Op.FINAL else "on a silent cycle"
        return f"This state is {'' if negated else 'not '}{quality}, against the formula."
    if op in (Op.TRUE, Op.FALSE):
        return "The formula forbids getting here."
    actions = list(formula.modalities)[formula.kinds[node]]
    wanted = "some step" if actions is None else listing(sorted(a or "tau" for a in actions), last=" or ")
    wanted = formula.wanted.get(node) or wanted or "a kind of step that the system never takes"
    return f"Here the formula needs {wanted}, which is not on offer."
