"""Lead and follow as users meet it: explanations, other notations, limits and the text of a patch."""

import pytest

import verify
from tools.benchmarks.roles import mirrored, service, text
from verify import InputError
from verify.model.tuning import tuned


def party(lines, extension="fsa", name="P"):
    return verify.parse("initial 0\n" + lines.replace("; ", "\n"), extension, path=name)


def gfsa(lines, name="P"):
    return party(f"message m(n: int); {lines}", "gfsa", name)


@pytest.mark.parametrize(
    ("player", "rule"),
    [
        ("final 2; 0 -> 1 : Q?a; 1 -> 2 : Q!b; 1 -> 2 : Q!c", "leads-more"),
        ("final 2; 0 -> 1 : Q?z; 1 -> 2 : Q!b", "follows-less"),
        ("final 2; 0 -> 1 : Q?a; 0 -> 1 : R?a; 1 -> 2 : Q!b", "race"),
        ("final 1, 2; 0 -> 1 : Q?a; 1 -> 2 : Q!b", "finality"),
        ("final 2; follow 1; 0 -> 1 : Q?a; 1 -> 2 : Q!b", "mark"),
        ("final 2; lead 1; 0 -> 1 : Q?a", "empty-lead"),
        ("0 -> 1 : Q?a; 1 -> 0 : Q!again", "cannot-finish"),
    ],
)
def test_a_failure_names_its_rule_and_a_line_of_both_files(player, rule):
    role = party("final 2; 0 -> 1 : Q?a; 1 -> 2 : Q!b; 1 -> 0 : Q!again", name="role")
    result = verify.conform(role, party(player, name="player"))
    assert result.rule == result.witness.kind == rule
    assert {place.source.path for place in result.witness.findings[0].places} == {"role.fsa", "player.fsa"}


@pytest.mark.parametrize("make", [party, gfsa])
def test_what_follows_an_added_action_is_free_but_for_a_race(make):
    first = "final 1; 0 -> 1 : Q?m" + " [m.n > 0]" * (make is gfsa)
    role, added = make(first), f"{first}; 0 -> 2 : Q?b; 2 -> 2 : Q?c"
    assert verify.conform(role, make(added)).termination == "kept"
    assert verify.conform(role, make(f"{added}; 3 -> 2 : Q?c; 3 -> 2 : R?c"))
    result = verify.conform(role, make(f"{added}; 2 -> 2 : R?c"))
    assert (result.verdict, result.rule, result.at) == ("fails", "race", {"player": "2"})
    assert "follows Q and R at once" in result.message


def test_a_peer_that_is_left_out_matches_the_other_files_only_peer():
    assert verify.conform(party("final 1; 0 -> 1 : Q?a"), party("final 1; 0 -> 1 : ?a"))
    assert not verify.conform(party("final 1; 0 -> 1 : Q?a"), party("final 1; 0 -> 1 : R?a"))
    with pytest.raises(InputError, match="ambiguous"):
        verify.conform(party("0 -> 1 : Q?a; 1 -> 2 : R?b"), party("0 -> 1 : ?a; 1 -> 2 : ?b"))


@pytest.mark.parametrize(("role", "player", "whom"), [("", "", "one partner"), ("Q", "", "Q"), ("Q", "Q", None)])
def test_what_a_peer_that_is_left_out_is_taken_for_is_said(role, player, whom):
    for command in (verify.conform, verify.edits):
        message = command(*(party(f"final 1; 0 -> 1 : {peer}?a") for peer in (role, player))).message
        assert f"Actions that name no peer are all with {whom}." in message if whom else "no peer" not in message


def test_parameters_match_by_type():
    def login(parameters):
        return party(f"final 1; 0 -> 1 : ?login({parameters})", "sts")

    assert verify.conform(login("usr: string"), login("name: string"))
    assert not verify.conform(login("usr: string"), login("usr: int"))


def test_a_silent_choice_is_the_partys_own():
    decides = gfsa("final 4; 0 -> 1 : ?a; 1 -> 2 : tau; 1 -> 3 : tau; 2 -> 4 : !x; 3 -> 4 : !y")
    leads = party("final 4; 0 -> 1 : ?a; 1 -> 4 : !x; 1 -> 4 : !y")
    assert verify.conform(decides, leads, fair=True) and verify.conform(leads, decides, fair=True)
    guesses = gfsa("final 4; 0 -> 1 : ?a; 1 -> 2 : tau; 1 -> 3 : tau; 2 -> 4 : ?x; 3 -> 4 : ?y")
    follows = party("final 4; 0 -> 1 : ?a; 1 -> 4 : ?x; 1 -> 4 : ?y")
    assert verify.conform(guesses, follows) and verify.conform(follows, guesses).rule == "follows-less"
    spins = gfsa("final 4; 0 -> 1 : ?a; 1 -> 2 : tau; 2 -> 2 : tau; 1 -> 4 : !x")
    assert not verify.conform(leads, spins)
    with pytest.raises(InputError, match="neither leads nor follows"):
        verify.conform(follows, gfsa("final 2; 0 -> 1 : ?a; 0 -> 2 : tau; 1 -> 2 : !x"))


GUARDED = "final 2; 0 -> 1 : ?m; 1 -> 2 : !low [m.n < 5]; 1 -> 2 : !high [m.n >= 5]"


@pytest.mark.parametrize(
    ("player", "verdict"),
    [
        (GUARDED.replace("m.n >= 5", "else").replace("< 5", "<= 4"), "holds"),
        (GUARDED + "; 0 -> 2 : ?other", "holds"),
        (GUARDED.replace(">= 5", "> 5"), "unknown"),
        (GUARDED.rpartition(";")[0], "unknown"),
        (GUARDED.replace("?m", "?m [m.n > 0]"), "unknown"),
        (GUARDED + "; 1 -> 2 : !zero [m.n == 0]", "fails"),
        (GUARDED + "; 1 -> 2 : !never [m.n < m.n]", "unknown"),
    ],
)
def test_guards_must_match_and_a_failure_must_be_possible(player, verdict):
    assert verify.conform(gfsa(GUARDED), gfsa(player)).verdict == verdict
    assert verify.conform(gfsa(GUARDED), gfsa(player), ignore_guards=True).verdict != "unknown"


@pytest.mark.parametrize(
    ("role", "player", "verdict"),
    [
        ("0 -> 9 : !a; 0 -> 9 : !b [c]", "0 -> 9 : !b [c]", "unknown"),
        ("0 -> 9 : !a; 0 -> 9 : !b [c]", "0 -> 9 : !b [c]; 0 -> 0 : tau", "unknown"),
        ("0 -> 1 : tau; 1 -> 9 : !a; 0 -> 9 : !b [c]", "0 -> 9 : !b [c]", "unknown"),
        ("0 -> 0 : !again; 0 -> 9 : !a; 0 -> 9 : !b [c]", "0 -> 0 : !again; 0 -> 9 : !b [c]", "unknown"),
        ("0 -> 1 : ?a; 1 -> 9 : !b [c]", "0 -> 1 : ?a; 0 -> 1 : ?a forgets c; 1 -> 9 : !b [c]", "unknown"),
        ("0 -> 9 : !a; 0 -> 9 : !b [c]", "0 -> 9 : !a", "holds"),
        ("0 -> 9 : !a [c]; 0 -> 9 : !b [c]", "0 -> 9 : !a [c]", "holds"),
    ],
)
def test_a_player_may_not_drop_the_choice_that_its_guards_leave(role, player, verdict):
    role, player = (gfsa(f"condition c; final 9; {lines}") for lines in (role, player))
    assert verify.conform(role, player).verdict == verify.conform(role, player, fair=True).verdict == verdict


@pytest.mark.parametrize(
    ("follower", "verdict"),
    [
        ("0 -> 9 : ?a [c]; 0 -> 9 : ?b", "fails"),
        ("0 -> 9 : ?a [c]; 0 -> 9 : ?b [else]", "fails"),
        ("0 -> 9 : ?a [c]; 0 -> 9 : ?a [else]; 0 -> 9 : ?b", "holds"),
        ("0 -> 9 : ?b; 0 -> 1 : tau [c]; 1 -> 9 : ?a; 1 -> 9 : ?b", "fails"),
        ("0 -> 9 : ?b; 0 -> 9 : ?a [not c]; 0 -> 1 : tau [c]; 1 -> 9 : ?a; 1 -> 9 : ?b", "holds"),
        ("0 -> 9 : ?b; 0 -> 1 : tau; 1 -> 0 : tau; 1 -> 9 : ?a [c]", "unknown"),
    ],
)
def test_a_guard_that_refuses_one_of_a_leaders_choices_is_a_refusal(follower, verdict):
    result = verify.interop(gfsa("final 9; 0 -> 9 : !a; 0 -> 9 : !b"), gfsa(f"condition c; final 9; {follower}", "Q"))
    assert result.verdict == verdict
    assert verdict != "fails" or result.rule == "refusal"


@pytest.mark.parametrize(("guard", "verdict"), [("c", "fails"), ("m.n > 0", "fails"), ("c and not c", "holds")])
def test_a_guarded_choice_that_nobody_accepts_is_a_refusal_if_it_can_be_made(guard, verdict):
    leader = gfsa(f"condition c; final 9; 0 -> 9 : !a; 0 -> 9 : !m [{guard}]")
    result = verify.interop(leader, gfsa("final 9; 0 -> 9 : ?a", "Q"))
    assert result.verdict == verdict
    assert result or (result.rule, result.unmatched) == ("refusal", {"P": ["Q!m"]})


@pytest.mark.parametrize(("first", "second"), [("m.n > 0", "m.n <= 0"), ("m.n <= 0", "m.n > 0")])
def test_a_silent_guard_is_not_judged_on_the_message_that_comes_after_it(first, second):
    leader = gfsa(f"final 9; 0 -> 1 : !m [{first}]; 1 -> 9 : !m [{second}]; 1 -> 9 : !b")
    follower = gfsa("final 9; 0 -> 1 : ?m; 1 -> 9 : ?b; 1 -> 2 : tau [m.n > 0]; 2 -> 9 : ?m; 2 -> 9 : ?b", "Q")
    assert verify.interop(leader, follower).verdict == "unknown"


def test_a_leader_may_wait_for_ever_on_a_party_that_its_guard_stops():
    def system(guard):
        busy = gfsa(f"condition c; final 0, 1, 2; 0 -> 1 : R!a {guard}; 1 -> 2 : P?b", "Q")
        return verify.interop(party("final 0, 1; 0 -> 1 : Q!b"), busy, party("final 0; 0 -> 0 : Q?a", name="R"))

    assert system("")
    assert system("[c]").verdict == "unknown"


def test_a_deadlock_or_race_that_guards_may_dissolve_is_no_failure():
    first = gfsa("final 2, 3; 0 -> 1 : !m [m.n > 0]; 1 -> 2 : ?b; 2 -> 3 : !m [m.n < m.n]")
    second = gfsa("final 2, 3; 0 -> 1 : ?m; 1 -> 2 : !b [true]; 2 -> 3 : !b [false]", "Q")
    assert verify.interop(first, second).verdict == "unknown"
    racing = gfsa("condition c; final 0; 0 -> 0 : Q?a [c]; 0 -> 0 : R?a [else]")
    assert verify.interop(racing, party("final 0", name="Q"), party("final 0", name="R")).verdict == "unknown"


def test_a_condition_is_shared_until_a_party_really_forgets_it():
    lines = "condition c; final 9; 0 -> 9 : ?a [c]; 0 -> 9 : ?b [else]"
    role, player = gfsa(lines), gfsa(f"{lines}; 0 -> 0 : ?reset forgets c")
    partner = lines.replace("?", "!")
    assert verify.conform(role, player) and verify.interop(player, gfsa(partner, "Q"))
    assert verify.interop(player, gfsa(f"{partner}; 0 -> 0 : !reset", "Q")).verdict == "fails"
    assert verify.conform(role, gfsa(lines.replace("[c]", "[c] forgets c"))).verdict != "fails"
    assert verify.conform(player, player)


def test_a_player_may_follow_more_beside_a_condition_that_only_the_partners_read():
    lines = "final 9; 0 -> 9 : ?a"
    assert verify.conform(gfsa(lines), gfsa(f"condition c; {lines}; 0 -> 0 : ?reset forgets c"))
    assert verify.conform(gfsa(lines), gfsa(f"condition c; {lines}; 0 -> 0 : ?reset"))


def test_a_failure_with_guards_is_confirmed_through_parameters_and_quoted_names():
    lines = 'final 9; 0 -> 1 : ?"log in"(usr: string); 1 -> 9 : !m [m.n > 0]'
    assert verify.conform(gfsa(lines), gfsa(f"{lines}; 1 -> 9 : !b")).rule == "leads-more"


def test_two_silent_steps_into_a_follow_state_do_not_make_it_lead():
    twice = "1 -> 2 : tau; 1 -> 2 : tau needs m; 1 -> 3 : tau; 2 -> 9 : ?x; 2 -> 9 : ?y; 3 -> 9 : ?x"
    assert verify.interop(gfsa(f"final 9; 0 -> 1 : ?m; {twice}"), gfsa("final 9; 0 -> 1 : !m; 1 -> 9 : !x", "Q"))


def test_a_role_and_its_player_agree_on_a_messages_fields():
    with pytest.raises(InputError, match="disagree on the fields"):
        verify.conform(gfsa("final 1; 0 -> 1 : !m"), party("message m(n: string); final 1; 0 -> 1 : !m", "gfsa"))


def test_an_option_that_would_be_ignored_is_refused(specs):
    with pytest.raises(InputError, match="interop has no option 'hide'"):
        verify.interop(specs / "lead-follow/ping.fsa", hide="a")


def test_an_adapter_that_stores_and_forwards_at_once_has_no_marks():
    sender, receiver = party("final 2; 0 -> 1 : !a; 1 -> 2 : !b"), party("final 2; 0 -> 1 : ?a; 1 -> 2 : ?b", name="Q")
    with pytest.raises(InputError, match="needs no marks"):
        verify.interop(sender, receiver, adapter="forward")


def test_a_race_fails_exactly_where_it_can_happen():
    racing = "final 9; 0 -> 9 : Q!a; 0 -> 1 : Q!b; 1 -> 9 : Q?x; 1 -> 9 : R?x"
    assert "follows Q and R at once" in verify.conform(party(racing), party("final 9; 0 -> 9 : Q!a")).message
    half = verify.conform(party(racing), party(racing.rpartition(";")[0]))
    assert half.rule == "race" and "the role itself is ill-formed" in half.message
    served, idle = party(racing.replace("!", "?")), party("final 0", name="R")
    assert verify.interop(served, party("final 1; 0 -> 1 : P!a", name="Q"), idle)
    assert verify.interop(served, party("final 1; 0 -> 1 : P!b", name="Q"), idle).rule == "race"


def test_guards_between_equal_continuations_do_not_matter():
    branching = gfsa("final 2; 0 -> 1 : ?m; 1 -> 2 : !ok [m.n < 5]; 1 -> 2 : !ok [else]")
    assert verify.conform(party("final 2; 0 -> 1 : ?m; 1 -> 2 : !ok"), branching)


@pytest.mark.parametrize(("sent", "verdict"), [("m.n < 5", "holds"), ("m.n < 6", "fails")])
def test_interop_knows_which_choices_the_data_allows(sent, verdict):
    client = gfsa(f"final 2; 0 -> 1 : !m [{sent}]; 1 -> 2 : ?low", "Client")
    assert verify.interop(client, gfsa(GUARDED)).verdict == verdict


def test_interop_finds_a_gap_between_guards(specs):
    assert verify.interop(specs / "interaction/loan.gfsa")
    assert verify.interop(specs / "interaction/loan-gap.gfsa").verdict == "fails"


def test_bpel_gets_its_marks_through_its_silent_steps(specs):
    agency, hotel, gap = (specs / "bpel" / f"{name}.bpel" for name in ("agency", "hotel", "hotel-gap"))
    assert verify.conform(hotel, hotel) and verify.interop(agency, hotel)
    assert not verify.conform(hotel, gap)
    assert verify.interop(agency, gap).verdict == "fails"


def test_bpel_processes_that_repeat_by_different_counts_are_not_proved_to_conform():
    def repeating(count):
        return verify.parse(
            f"""<process name="P" xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable"><sequence>
            <receive partnerLink="client" operation="order" variable="order" createInstance="yes"/>
            <forEach counterName="i" parallel="no">
              <startCounterValue>1</startCounterValue><finalCounterValue>{count}</finalCounterValue>
              <scope><invoke partnerLink="client" operation="ship"/></scope>
            </forEach>
            <invoke partnerLink="client" operation="done"/></sequence></process>""",
            "bpel",
        )

    assert verify.conform(repeating("$order.items"), repeating("$order.items"))
    assert verify.conform(repeating("$order.items"), repeating("$order.boxes")).verdict == "unknown"


def test_a_limit_gives_unknown_or_withholds_minimal(specs):
    sensor, monitor = specs / "lead-follow/sensor-no-10min.fsa", specs / "lead-follow/monitor-15min.fsa"
    assert verify.conform(sensor, sensor, max_states=1).verdict == "unknown"
    assert verify.interop(specs / "lead-follow/ping.fsa", max_states=1).verdict == "unknown"
    assert verify.patch(sensor, monitor).minimal
    hurried = verify.patch(sensor, monitor, effort=0)
    assert not hurried.minimal
    assert verify.interop(verify.parse(hurried.patched, "fsa"), monitor)


def test_equivalent_states_share_an_edit_and_others_do_not():
    role = "final 3; 0 -> 1 : ?a; 0 -> 2 : ?b; 1 -> 3 : ?x; 2 -> 3 : "
    more = "; 1 -> 3 : ?cancel; 2 -> 3 : ?cancel"
    for last, distance in (("?x", 1), ("?y", 2)):
        result = verify.edits(party(role + last), party(role + last + more))
        assert (result.distance, result.minimal) == (distance, True)
        chooser = party(
            "final 3; 0 -> 1 : !a; 0 -> 2 : !b; 1 -> 3 : !x; 2 -> 3 : " + (last + more).replace("?", "!"), name="Q"
        )
        result = verify.patch(party(role + last), chooser)
        assert (result.distance, result.minimal) == (distance, True)


def test_a_new_action_may_have_twins():
    result = verify.edits(party("final 1; 0 -> 1 : ?a"), party("final 1; 0 -> 1 : ?a; 0 -> 1 : ?b; 0 -> 0 : ?b"))
    assert [edit["operation"] for edit in result.edits] == ["follow-more", "continuation"]


def test_a_patch_copies_a_state_that_must_choose_differently_each_time():
    original = party("final 2; 0 -> 1 : ?left; 0 -> 1 : ?right; 1 -> 2 : !x; 1 -> 2 : !y")
    partner = party("final 3; 0 -> 1 : !left; 0 -> 2 : !right; 1 -> 3 : ?x; 2 -> 3 : ?y", name="Q")
    result = verify.patch(original, partner)
    patched = verify.parse(result.patched, "fsa")
    assert (result.distance, result.minimal) == (2, True)
    assert verify.conform(original, patched) and verify.interop(patched, partner)


SHOP = """# Our shop.
initial idle   # where it starts
final idle
# Ordering.
idle -> ordered : ?order
ordered -> idle : !ok       # the usual case
ordered -> idle : !banned   # rare
"""
CLIENT = "final 0; 0 -> 1 : !order; 1 -> 0 : ?ok; lead 0; 0 -> 2 : ?stock; 2 -> 0 : ?count"


def test_a_patch_keeps_names_and_comments_and_never_replaces_an_input(tmp_path, cli):
    shop, client, output = (tmp_path / name for name in ("shop.fsa", "client.fsa", "new.fsa"))
    shop.write_text(SHOP)
    client.write_text("initial 0\n" + CLIENT.replace("; ", "\n"))
    result = verify.patch(shop, client, output=output)
    assert (
        output.read_text()
        == result.patched
        == (
            "party shop\n# Our shop.\ninitial idle   # where it starts\nfinal idle\nfollow idle\n# Ordering.\n"
            "idle -> ordered : ?order\nidle -> new : !stock\nordered -> idle : !ok       # the usual case\n# rare\n"
            "new -> idle : !count\n"
        )
    )
    assert "-ordered -> idle : !banned" in result.diff
    assert verify.conform(shop, output) and verify.interop(output, client)
    for given in (shop, client):
        assert cli(f"patch {shop} {client} -o {given}").status == 2
    assert shop.read_text() == SHOP


def test_a_run_can_add_to_a_follow_state_only(tmp_path):
    shop, run = verify.parse(SHOP, "fsa"), tmp_path / "run.txt"
    run.write_text("?order\n!ok\n\n?ping  # twice\n?ping\n?order\n")
    result = verify.patch(shop, run=run)
    assert (result.distance, result.minimal) == (1, True)
    assert "+idle -> idle : ?ping" in result.diff
    run.write_text("?order\n!maybe\n")
    assert verify.patch(shop, run=run).witness.kind == "leads-more"
    run.write_text("?order\nok\n")
    with pytest.raises(InputError, match="one action") as error:
        verify.patch(shop, run=run)
    assert error.value.at.line == 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("interop sensor.fsa sensor-15min.fsa", "given twice"),
        ("interop s1.fsa sensor.fsa", "no party named 'S2'"),
        ("interop sensor.fsa", "only party"),
        ("interop ping.fsa --queues mailbox", "no queue"),
        ("conform s2-s3.fsa sensor.fsa", "pick one"),
        ("conform ../laws/laws.ccs sensor.fsa", "has no parties"),
        ("patch sensor.fsa", "--run"),
        ("patch sensor.fsa monitor.fsa -o out.txt", "end in .fsa"),
        ("edits ../interaction/loan.gfsa:Bank ../interaction/loan.gfsa:Bank", "--ignore-guards"),
    ],
)
def test_bad_input(line, words, cli, specs, monkeypatch):
    monkeypatch.chdir(specs / "lead-follow")
    result = cli(line)
    assert result.status == 2
    assert words in result.err


def test_a_search_that_is_cut_short_still_adds_only_what_is_missing():
    moves = service(40)
    extra = [(state, (7 * state + 3) % 40, f"?x{state}") for state in range(0, 16, 2)]
    own, client = verify.parse(text("S", moves), "fsa"), verify.parse(text("C", mirrored(moves + extra)), "fsa")
    result = verify.patch(own, client, effort=1000)
    assert result.distance <= len(extra) and not result.minimal


def test_a_party_that_already_fits_keeps_its_name_in_another_file(tmp_path):
    client = party("final 0; 0 -> 1 : shop!order; 1 -> 0 : shop?ok; 1 -> 0 : shop?banned", name="client")
    assert verify.patch(verify.parse(SHOP, "fsa", path="shop"), client, output=tmp_path / "copy.fsa").distance == 0
    assert verify.interop(tmp_path / "copy.fsa", client)


def moves(lines, final, name="P"):
    """Each line is `source action target`."""
    steps = (line.split() for line in lines.split("; "))
    return party("; ".join([f"final {final}", *(f"{s} -> {t} : {action}" for s, action, t in steps)]), name=name)


@pytest.mark.parametrize(
    ("role", "player", "distance"),
    [
        ("0 !a 1; 0 !a 2; 1 ?x 9; 2 ?y 9", "0 !a 1; 1 ?x 9; 1 ?y 9; 1 ?z 9", 2),
        ("0 !a 1; 0 !a 2; 0 !a 3; 1 ?x 9; 2 ?y 9; 3 ?z 9", "0 !a 1; 1 ?x 9; 1 ?y 9; 1 ?z 9", 2),
        ("0 ?a 1; 1 !x 9; 1 !y 9; 1 !z 9", "0 ?a 1; 0 ?a 2; 0 ?a 3; 1 !x 9; 2 !y 9; 3 !z 9", 2),
        ("0 ?a 1; 1 !x 9; 1 !y 9; 1 !z 9", "0 ?a 1; 0 ?a 2; 1 !x 9; 2 !y 9", 2),
        ("0 ?a 1; 1 !x 9; 1 !y 9; 1 !z 9", "0 ?a 1; 0 ?a 2; 1 !x 9; 1 !y 9; 2 !y 9; 2 !z 9", 1),
        ("0 ?a 1; 0 ?a 2; 0 ?a 3; 1 !x 9; 2 !y 9; 3 !z 9", "0 ?a 1; 1 !x 9", 2),
        ("0 ?a 1; 0 ?a 2; 1 !x 9; 2 !y 9", "0 ?a 1; 1 !x 9; 0 ?b 3; 3 !x 0", 3),
        ("0 ?a 1; 1 !x 9; 1 !y 9", "0 ?a 1; 1 !x 9; 1 !y 9; 0 ?b 2; 2 !x 9", 2),
        ("0 ?a 9", "0 ?a 9; 0 ?b 1; 1 !ack 0; 9 ?c 2; 2 !ack 9", 4),
        ("0 ?a 1; 1 !x 2; 1 !y 2; 1 !z 2; 2 ?b 3; 3 !u 9; 3 !v 9; 3 !w 9", "0 ?a 1; 1 !x 2; 2 ?b 3; 3 !u 9", 4),
    ],
)
def test_small_scripts_are_proved_shortest(role, player, distance):
    result = verify.edits(moves(role, 9), moves(player, 9))
    assert (result.distance, result.minimal) == (distance, True)


def test_one_action_missing_in_three_unlike_states_takes_three_edits():
    partner = moves("0 !a 1; 1 !b 2; 2 !c 9; 0 !quit 9; 1 !quit 9; 2 !quit 9", 9, "Q")
    result = verify.patch(moves("0 ?a 1; 1 ?b 2; 2 ?c 9", 9), partner)
    assert (result.distance, result.minimal) == (3, True)


@pytest.mark.parametrize(
    ("start", "end", "encoding"),
    [("", "\r\n", "utf-8"), ("\ufeff", "\r\n", "utf-8"), ("\ufeff", "\n", "utf-16-le"), ("", "\r", "latin-1")],
)
@pytest.mark.parametrize("closed", [False, True])
def test_a_patch_is_saved_as_its_input_was(start, end, encoding, closed, tmp_path):
    def saved(*lines):
        return (start + end.join(lines) + end * closed).encode(encoding)

    lines = ["party P  # caf\xe9", "", "\tinitial 0", "\tfinal 0", "\t0 -> 0 : ?a"]
    (tmp_path / "old.fsa").write_bytes(saved(*lines))
    verify.patch(tmp_path / "old.fsa", moves("0 !a 0; 0 !b 0", 0, "Q"), output=tmp_path / "new.fsa")
    assert (tmp_path / "new.fsa").read_bytes() == saved(*lines, "\t0 -> 0 : ?b")


@tuned(patch_passes=10**6)
def test_a_party_too_large_to_search_is_mended_where_its_faults_show():
    own = service(60)
    wanted = [*own[:-1], (58, 1, "?extra"), (10, 5, "?other"), (20, 60, "?put"), (60, 0, "!done")]
    result = verify.patch(verify.parse(text("P", own), "fsa"), verify.parse(text("Q", mirrored(wanted)), "fsa"))
    assert (result.distance, result.minimal) == (5, False)


def test_a_run_with_one_action_in_three_unlike_states_takes_three_edits(tmp_path):
    (tmp_path / "run.txt").write_text("?p\n?a\n?p\n?b\n?p\n?c\n?d\n?a\n?p\n?b\n?p")
    result = verify.patch(moves("0 ?a 1; 1 ?b 2; 2 ?c 3; 3 ?d 0", 0), run=tmp_path / "run.txt")
    assert (result.distance, result.minimal) == (3, True)


def test_a_run_is_not_led_into_an_unreachable_race(tmp_path):
    (tmp_path / "run.txt").write_text("Q?b\nR?c")
    result = verify.patch(moves("0 Q?a 0; 5 Q?z 0; 5 R?c 0", 0), run=tmp_path / "run.txt")
    assert [edit["operation"] for edit in result.edits] == ["follow-more", "continuation"]


def test_a_witness_of_100_000_steps_is_shortened():
    steps = [(state, state + 1, "!?"[state % 2] + "m") for state in range(100_000)]
    short = verify.parse(text("P", steps, 100_000), "fsa")
    result = verify.interop(short, verify.parse(text("Q", mirrored([*steps, (99_999, 0, "?x")]), 100_000), "fsa"))
    assert (result.rule, len(result.witness.runs[0].steps)) == ("refusal", 99_999)
    assert result.message.count("\n") < 100


def test_10_000_alternatives_are_dropped_one_by_one():
    role = verify.parse(text("P", [(0, 1, f"!m{n}") for n in range(10_000)], 1), "fsa")
    result = verify.edits(role, verify.parse(text("P", [(0, 1, "!m0")], 1), "fsa"))
    assert (len(result.edits), result.minimal) == (9_999, True)
    assert result.message.count("\n") < 250


def test_too_many_pairs_of_twins_are_refused_at_once():
    twins = verify.parse(text("P", [(0, state, "!a") for state in range(5_000)]), "fsa")
    result = verify.conform(twins, twins)
    assert result.verdict == "unknown" and "5,000 by 5,000" in result.message


def test_a_large_party_is_patched_with_proof_but_no_search(monkeypatch):
    monkeypatch.delattr("verify.checks.edits.repair._cheapest")
    own = service(100)
    wanted = mirrored([*own[:-1], (0, 1, "?first"), (98, 1, "?last")])
    result = verify.patch(verify.parse(text("P", own), "fsa"), verify.parse(text("Q", wanted), "fsa"))
    assert (result.distance, result.minimal) == (3, True)


def test_a_test_that_no_partner_can_notice_does_not_matter():
    role = gfsa("final 9; 0 -> 1 : ?m; 1 -> 9 : !a")
    test = "final 9; 0 -> 1 : ?m; 1 -> 2 : tau [m.n > 0]; 1 -> 3 : tau [{}]; 3 -> 2 : tau; 2 -> 9 : !a"
    assert verify.conform(role, gfsa(test.format("else")), fair=True)
    assert verify.conform(role, gfsa(test.format("m.n < 0"))).verdict == "unknown"


def test_a_claim_is_for_one_partner_where_no_peer_is_named():
    assert "a single partner" in verify.conform(*[party("final 1; 0 -> 1 : ?a", name=name) for name in "PQ"]).message
