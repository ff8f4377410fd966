import csv
import json
import shutil

import pytest

import verify
from verify.model import progress
from verify.runtime import batch

ORDER = ["MedServer", "MedServer1", "MedServer2", "MedServer0"]


@pytest.fixture
def folder(specs, tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("client.sts", "server0.sts", "server1.sts", "names.txt"):
        shutil.copy(specs / "medical" / name, tmp_path)
    for name in ("server2.sts", "server.sts"):
        shutil.copy(specs / "medical" / name, tmp_path / "more")
    return tmp_path


def names(result):
    return [entry["name"] for entry in result.ranking]


def test_a_folder_is_ranked_at_any_depth_without_the_client(folder):
    result = verify.rank(folder / "client.sts", folder, folder / "server1.sts")
    assert names(result) == ORDER
    assert [entry["compatible"] for entry in result.ranking] == [True, False, False, False]
    assert [round(entry["global"], 2) for entry in result.ranking] == [1, 0.87, 0.79, 0.53]
    assert "names.txt" in result.message


def test_the_candidate_complements_the_client(specs):
    client, server = specs / "medical/client.sts", specs / "medical/server.sts"
    assert verify.rank(client, server, notion="uc").ranking[0]["compatible"]
    assert not verify.rank(server, client, notion="uc").ranking[0]["compatible"]


def test_a_candidate_that_cannot_be_read_is_listed_with_its_error(cli, folder):
    (folder / "broken.sts").write_text("initial a\na -> : !x\n")
    (folder / "cut.xml").write_text("<interface>\n<protocol>")
    done = cli(f"rank {folder}/client.sts {folder} {folder}/absent.sts --json --jobs 1")
    entries = json.loads(done.out)["ranking"]
    assert done.status == 0
    assert [entry["name"] for entry in entries] == [*ORDER, "broken", "cut", "absent"]
    assert "broken.sts:2:" in entries[4]["error"]
    assert (entries[4]["compatible"], entries[4]["global"]) == (None, None)
    assert "3 could not be measured" in json.loads(done.out)["message"]


def test_nothing_to_rank_is_an_error(folder):
    (folder / "empty").mkdir()
    with pytest.raises(verify.InputError, match="there is no candidate"):
        verify.rank(folder / "client.sts", folder / "empty")
    with pytest.raises(verify.InputError, match="no candidate could be measured"):
        verify.rank(folder / "client.sts", folder / "absent.sts")


def test_a_compatible_candidate_beats_one_that_only_scores_1():
    client = verify.parse("initial 0\nfinal 1\n0 -> 1 : !a(p: x, q: y, r: x)", "sts")
    nearly = verify.parse("party Nearly\ninitial 0\nfinal 1\n0 -> 1 : ?a(p: x, q: y, r: y)", "sts")
    exactly = verify.parse("party Exactly\ninitial 0\nfinal 1\n0 -> 1 : ?a(p: x, q: y, r: x)\n0 -> 2 : ?b", "sts")
    result = verify.rank(client, nearly, exactly)
    assert [(entry["name"], entry["global"]) for entry in result.ranking] == [("Exactly", 1), ("Nearly", 1)]


def test_workers_need_no_files(specs, folder, monkeypatch):
    shutil.copy(specs / "medical/patient.sts", folder / "client.sts")
    (folder / "broken.sts").write_text("initial a\na -> : !x\n")
    process = '<process name="Café"><receive partnerLink="p" operation="thé"/></process>'
    (folder / "latin.bpel").write_text(f'<?xml version="1.0" encoding="ISO-8859-1"?>{process}', "latin-1")
    run = batch.run

    def run_without_files(*arguments, **options):
        shutil.rmtree(folder)
        return run(*arguments, **options)

    monkeypatch.setattr(batch, "run", run_without_files)
    result = verify.rank(folder / "client.sts", folder, synonyms=folder / "names.txt", jobs=2)
    assert names(result) == [*ORDER, "Café", "broken"]
    assert "broken.sts:2:" in result.ranking[-1]["error"]


def test_progress_counts_the_candidates(folder):
    ticks = []
    with progress.listening(lambda *tick: ticks.append(tick)):
        verify.rank(folder / "client.sts", folder)
    assert ("Ranking, candidates", 3, 4) in ticks


def test_the_ranking_as_csv_and_with_matrices(folder):
    result = verify.rank(folder / "client.sts", folder, csv=folder / "out.csv", matrix=True)
    rows = list(csv.DictReader((folder / "out.csv").read_text().splitlines()))
    assert [(row["name"], row["compatible"]) for row in rows[:2]] == [("MedServer", "yes"), ("MedServer1", "no")]
    assert result.ranking[0]["matrix"]["s1"]["c1"] == 1


def test_a_party_is_picked_by_name(specs, tmp_path):
    both = tmp_path / "both.sts"
    both.write_text((specs / "medical/server1.sts").read_text() + (specs / "medical/server.sts").read_text())
    assert names(verify.rank(specs / "medical/client.sts", f"{both}:MedServer1", f"{both}:MedServer")) == ORDER[:2]


def test_an_option_must_match_some_candidate(folder):
    assert names(verify.rank(folder / "client.sts", folder, hide=["password"]))[0] == "MedServer"
    with pytest.raises(verify.InputError, match="--hide names 'pasword'"):
        verify.rank(folder / "client.sts", folder, hide=["pasword"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_expected_messages_rank_by_mediation(specs, jobs):
    shops = [specs / f"toyshop/shop{number}.gfsa" for number in (3, 2, 1)]
    result = verify.rank(specs / "toyshop/requestor.gfsa", *shops, expect=["ToyItems"], jobs=jobs)
    assert [(entry["name"], entry["compatible"]) for entry in result.ranking][:2] == [("TS1", True), ("TS3", False)]
    with pytest.raises(verify.InputError, match="did you mean 'ToyItems'"):
        verify.rank(specs / "toyshop/requestor.gfsa", *shops, expect=["ToyItem"])
    with pytest.raises(verify.InputError, match="ranks by mediation"):
        verify.rank(specs / "toyshop/requestor.gfsa", *shops, expect=["ToyItems"], notion="uc")


def test_an_undecided_candidate_is_not_called_incompatible():
    client = verify.parse("initial 0\nfinal 1\n0 -> 1 : ?a\n0 -> 1 : ?b", "sts", path="client")
    server = verify.parse("condition c\ninitial 0\nfinal 1\n0 -> 1 : !a [c]\n0 -> 1 : !b [else]", "gfsa")
    result = verify.rank(client, server, notion="uc")
    assert result.ranking[0]["compatible"] is None
    assert "none is compatible for certain, and 1 may be." in result.message
