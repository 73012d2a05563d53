"""The folder supplies what the user left unsaid, and refuses only what was given differently."""

import json
import sys

import pytest

from langgraph_jury import (
    InputError,
    Reviewer,
    create_bsm_judge,
    create_widedeep_judge,
    judge_pairs,
)
from langgraph_jury.cli.app import main
from langgraph_jury.graph.prompting import Prompt
from langgraph_jury.judges import prompts
from tests.loopback import Fail
from tests.runs.conftest import header, some_pairs, stored


@pytest.fixture
def bare_command(monkeypatch, capsys):
    """Runs `judge` with no flag but those given."""

    def run(*given):
        monkeypatch.setattr(sys, "argv", ["langgraph-jury", "judge", *map(str, given)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, capsys.readouterr().err

    return run


def test_the_folder_holds_the_full_text_of_the_prompts_in_use(command, file, folder):
    command(file, "--out", folder, "--limit", 1)
    assert header(folder)["prompts"] == {
        "branch": prompts.BRANCH,
        "solve": prompts.SOLVE,
        "work": prompts.WORK,
        "check": prompts.CHECK,
    }


def test_the_command_needs_only_the_address_again(command, bare_command, server, file, folder):
    flags = ["--method", "widedeep", "--set", "layers=1", "--model-option", "max_tokens=321"]
    command(file, "--out", folder, "--limit", 1, *flags, "--price", "1,2")
    begun, calls = header(folder), server.count
    status, said = bare_command(file, "--out", folder, "--base-url", server.url)
    assert (status, server.count) == (0, 4 * calls)
    for name in ("settings", "prompts", "created", "price"):
        assert header(folder)[name] == begun[name]
    assert all("321" in json.dumps(call.body) for call in server.calls)
    assert "vllm:test" in said
    assert "From the run folder: layers 1" in said


def test_text_never_goes_to_a_hosted_service_for_want_of_an_address(
    command, bare_command, file, folder, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-stand-in")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    command(file, "--out", folder, "--model", "openai:test", "--limit", 1)
    status, said = bare_command(file, "--out", folder, "--dry-run")
    assert (status, "Give the same --base-url again" in said) == (2, True)


def test_a_default_that_is_given_explicitly_is_refused_with_both_values(command, file, folder):
    command(file, "--out", folder, "--set", "scale=10", "--limit", 1)
    ran = command(file, "--out", folder, "--set", "scale=5")
    assert (ran.status, "scale was 10 and is now 5" in ran.err) == (2, True)


def test_a_run_that_stopped_before_its_first_verdict_keeps_its_settings(
    command, server, file, folder
):
    server.script = lambda call: None if call.is_branch else Fail(401)
    assert command(file, "--out", folder, "--set", "scale=10").status == 2
    server.script = lambda call: None
    assert command(file, "--out", folder).status == 0
    assert header(folder)["settings"]["scale"] == 10


def test_new_default_prompts_strand_no_run(command, server, file, state_folder, monkeypatch):
    command(file, "--limit", 1)
    monkeypatch.setitem(prompts.BSM, "solve", Prompt("Better. " + prompts.SOLVE))
    assert command(file).status == 0
    [folder] = state_folder.iterdir()
    assert len(stored(folder)) == 4
    assert not any("Better." in call.prompt for call in server.calls)


def test_python_warns_of_what_the_folder_supplies(server, folder):
    own = {"solve": "Be kind. " + prompts.SOLVE}
    begun = create_bsm_judge(server.model(), criteria=["Tone"], prompts=own)
    judge_pairs(begun, some_pairs(1), out=folder)
    keyed = create_bsm_judge(server.model(), output_key="jury")
    with pytest.warns(UserWarning, match=r'criteria \["Tone"\], its prompts'):
        rows = judge_pairs(keyed, some_pairs(2), out=folder)
    assert {review["criterion"] for review in rows[1]["reviews"]} == {"Tone"}
    assert all(call.prompt.startswith("Be kind.") for call in server.calls)


def test_only_a_prompt_in_use_can_differ(server, folder):
    def judge(**own):
        return judge_pairs(create_bsm_judge(server.model(), prompts=own), some_pairs(1), out=folder)

    assert judge() == judge(merge="Decide. {reviews}")
    with pytest.raises(InputError, match=r"'solve' differs: it had \"Compare.*now has \"Be kind"):
        judge(solve="Be kind. " + prompts.SOLVE)


def test_reviewers_are_supplied_unless_they_have_models_of_their_own(server, tmp_path):
    def judge(folder, count, **settings):
        panel = create_widedeep_judge(server.model(), layers=1, **settings)
        return judge_pairs(panel, some_pairs(count), out=tmp_path / folder)

    judge("plain", 1, reviewers=[Reviewer("Facts", "the facts")])
    with pytest.warns(UserWarning, match="reviewers"):
        assert judge("plain", 2)[1]["reviews"][0]["criterion"] == "Facts"
    judge("own", 1, reviewers=[Reviewer("Facts", "the facts", model=server.model(max_tokens=99))])
    with pytest.raises(InputError, match=r"reviewers was .*Facts.* and is now null"):
        judge("own", 2)


def test_a_spec_from_a_later_release_is_not_guessed_at(command, file, folder):
    command(file, "--out", folder, "--limit", 1)
    (folder / "run.json").write_text(json.dumps(header(folder) | {"spec_version": 99}))
    assert "Upgrade" in command(file, "--out", folder).err
