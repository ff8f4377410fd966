import pytest

import verify
from verify.api.commands import COMMANDS


def test_to_networkx_has_the_users_names():
    graph = verify.parse("Idle = coin.Paid; Paid = tau.Idle + 'tea.Idle;").to_networkx()
    assert dict(graph.nodes(data="name")) == {0: "Idle", 1: "Paid"}
    assert sorted(graph.edges(data="action")) == [(0, 1, "coin"), (1, 0, "'tea"), (1, 0, "tau")]


def test_a_colon_picks_a_process_unless_it_is_part_of_the_file_name(tmp_path):
    (tmp_path / "a:b.ccs").write_text("A = a.0; B = b.b.0; Start = 0;")
    assert verify.info(tmp_path / "a:b.ccs").states == 1
    assert verify.info(f"{tmp_path}/a:b.ccs:B").states == 3


def test_only_a_proof_is_true():
    model = verify.parse("A = a.b.A;")
    assert verify.bisim(model, model)
    assert not verify.bisim(model, model, max_states=1)


def test_options_are_checked_on_entry():
    model = verify.parse("A = go.A;")
    assert verify.info(model, hide="go").actions == []
    with pytest.raises(verify.InputError, match="did you mean 'weak'"):
        verify.bisim(model, model, equivalence="week")
    with pytest.raises(verify.InputError, match="info has no option 'hidden'"):
        verify.info(model, hidden=["go"])


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "serve"])
def test_python_refuses_each_option_that_the_command_line_does(name):
    foreign = {option.name for command in COMMANDS.values() for option in command.options}
    for option in sorted(foreign - {own.name for own in (*COMMANDS[name].arguments, *COMMANDS[name].options)}):
        with pytest.raises(verify.InputError, match=f"{name} has no option '{option}'"):
            getattr(verify, name)("a.fsa", "b.fsa", **{option: "x"})


def test_every_public_name_can_be_imported():
    assert all(getattr(verify, name).__doc__ for name in verify.__all__)


@pytest.mark.parametrize("text", ["A = done.0 + fail.0;", "A = done.0\n + fail.0;"])
def test_final_states_do_not_depend_on_line_breaks(text):
    result = verify.hml(verify.parse(text), formula="[fail]final", final="done")
    assert result.holds
    assert "final too when it is entered by fail" in result.message
