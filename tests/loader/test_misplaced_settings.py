"""A setting takes effect, or is an error with its line."""

import pytest

from react_engine import Agent, FileError, ScriptedModel

ACTION = "---\ncall: Pay[id]\nhandler: reply\ntext: ok\n{}---\n{}"


def load_spec(directory, agent_text="You help.", action_text=None):
    (directory / "actions").mkdir()
    (directory / "agent.md").write_text(agent_text, encoding="utf-8")
    (directory / "actions/pay.md").write_text(action_text or ACTION.format("", "Pays."), encoding="utf-8")
    return Agent.load(directory, ScriptedModel([])).spec


@pytest.mark.parametrize("title", ["# Shop\n", "\n# Shop\n\n", "<!-- a\nnote -->\n## Shop\n"])
def test_title_above_the_front_matter_is_skipped(tmp_path, title):
    agent_text = f"{title}---\nconfirm_within: 60\n---\nYou help."
    spec = load_spec(tmp_path, agent_text, title + ACTION.format("risk: high\n", "Pays."))
    assert (spec.settings.confirm_within, spec.role, spec.actions["Pay"].risk) == (60, "You help.", "high")


@pytest.mark.parametrize(
    ("front_matter", "body", "line"),
    [
        ("confirm:\n", "Pays.", 5),
        ("risk:\n", "Pays.", 5),
        ("params:\n  id:\n    grounded:\n", "Pays.", 7),
        ("", "risk: high\nPays.", 6),
        ("", "\nconfirm: Shall I pay?\nPays.", 7),
        ("", "Pays.\n\nRisk: High\n", 8),
        ("", "risk：high\nPays.", 6),
        ("", "---\nrisk: high\n---\nPays.", 7),
    ],
)
def test_ineffective_action_key_is_an_error(tmp_path, front_matter, body, line):
    with pytest.raises(FileError, match=f"pay.md:{line}: the key"):
        load_spec(tmp_path, action_text=ACTION.format(front_matter, body))


@pytest.mark.parametrize(
    ("agent_text", "line"),
    [
        ("Our shop\n---\nlanguage: zh\n---\nYou help.", 3),
        ("language: zh\n---\nYou help.", 1),
        ("```yaml\nmax_steps: 3\n```\nYou help.", 2),
        ("+++\nmax_steps = 3\n+++\nYou help.", 2),
        ("—\napology: Sorry about that\n—\nYou help.", 2),
    ],
)
def test_setting_outside_the_front_matter_is_an_error(tmp_path, agent_text, line):
    with pytest.raises(FileError, match=f"agent.md:{line}: the key"):
        load_spec(tmp_path, agent_text)


@pytest.mark.parametrize(
    "role", ["# Shop\n---\nYou help.\n---\nBe brief.", "Language: English\nYou help.", "Hi.\n```\ntimeout: 5\n```"]
)
def test_prose_is_not_a_setting(tmp_path, role):
    assert load_spec(tmp_path, role).role == role
