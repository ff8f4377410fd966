"""`deadlock` and `terminates` of a workflow: by its token game, which keeps its concurrency, or by its parties."""

from collections.abc import Sequence

from verify.checks.separately import Question
from verify.model.settings import Settings
from verify.model.verdict import Verdict
from verify.notations.notation import Document
from verify.systems.relevance import require_relevant
from verify.systems.spaces import token_game


def by_tokens_first(by_parties: Question, *, only_deadlock: bool) -> Question:
    def ask(models: Sequence[Document], settings: Settings) -> Verdict:
        if (game := token_game(models, settings)) and not game.is_global:
            from verify.checks.soundness.markings import finishes

            require_relevant(settings, models)
            if verdict := finishes(game, settings, only_deadlock=only_deadlock):
                return verdict
        return by_parties(models, settings)

    return ask
