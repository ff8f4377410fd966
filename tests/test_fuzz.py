import pytest

import verify
from tools.fuzz.targets import PARSERS, targets
from verify.testing import assert_holds


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.fixture(scope="module")
def by_parser(scratch):
    return targets(scratch)


@pytest.mark.usefixtures("by_parser")
def test_the_samples_are_sound_before_they_are_damaged(scratch):
    assert_holds(verify.check(scratch / "samples"))


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_is_read_or_refused_from_seed_0(by_parser, parser):
    accepted = [by_parser[parser].damaged(seed).run() for seed in range(20)]
    assert any(accepted)
    assert not all(accepted) or parser == "xpath"  # What is not XPath is an opaque condition.


@pytest.mark.parametrize("declaration", ['<?xml version="1.0" encoding="UTF-/>', '<?xmlst"1.0" encoding="UTF-8"?>'])
def test_a_broken_xml_declaration_is_refused(declaration):
    with pytest.raises(verify.InputError, match="not well-formed"):
        verify.parse(f"{declaration}\n<process><empty/></process>", "bpel")
