from react_engine import Agent, ScriptedModel


def record_approval(shop):
    shop.edit_file("actions/note.md", "risk: medium", "requires_approval: true")
    dialogue = shop.create_dialogue("Action: Note[fragile]", "Answer: It left 3 depots.")
    token = dialogue.send("Note that it is fragile").token
    dialogue.add_event("The parcel left 3 depots.")
    dialogue.resolve_approval(token, True, "maria")
    dialogue.send("Where is it?")


def test_log_with_an_event_and_an_approval_replays(shop):
    record_approval(shop)
    assert shop.get_report()["exit_code"] == 0


def test_removed_approval_rule_is_a_difference(shop):
    record_approval(shop)
    shop.edit_file("actions/note.md", "requires_approval: true", "risk: medium")
    result = shop.run_replay(shop.path)
    assert result.exit_code == 1
    assert "pending_approval" in result.output


def test_rejection_by_a_validator_of_the_host_replays(shop):
    model = ScriptedModel(["Action: Note[rude]", "Answer: That is rude.", "Answer: No."])
    validators = [lambda proposal: "Be polite." if "rude" in f"{proposal.args}{proposal.answer}" else None]
    agent = Agent.load(shop.path, model, validators=validators, record=shop.path / "dialogues")
    assert agent.dialogue().send("Note something").text == "No."
    assert shop.get_report()["exit_code"] == 0
