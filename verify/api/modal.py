"""`verify.hml`."""

from os import PathLike
from typing import Unpack

from verify.api.models import Given, load
from verify.api.options import Options, Settings
from verify.api.relevance import require_relevant
from verify.api.result import question
from verify.api.shortcuts import Shortcuts, decided, reduction_for
from verify.api.spaces import PROCESS_FORMATS, composed, observed
from verify.checks.hml import check
from verify.formats.files import read_source
from verify.formats.hml import parse
from verify.model.errors import InputError
from verify.model.lts import LTS
from verify.model.verdict import Verdict


@question
def hml(
    *system: Given,
    formula: str | None = None,
    formula_file: str | PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Does the initial state satisfy this formula of Hennessy-Milner logic with recursion?"""
    if (formula is None) == (formula_file is None):
        raise InputError("give either --formula or --formula-file")
    parsed = parse(read_source(str(formula_file)).text if formula is None else formula)
    models, settings = [load(model) for model in system], Settings.of(options)
    require_relevant(settings, models)

    def decide(whole: LTS) -> Verdict:
        (lts,) = observed([whole], settings)
        return check(lts, parsed).assuming(*lts.assumptions)

    if len(models) == 1 and models[0].format in PROCESS_FORMATS:
        return decided(models, decide, settings, Shortcuts(reduction_for(parsed), local=True))
    if settings.choreography or any(model.format in PROCESS_FORMATS for model in models):
        return decide(composed(models, settings))
    from verify.api import parties

    return parties.satisfies(models, decide, settings)
