import threading
import time
from pathlib import Path

import pytest

from react_engine import Agent, Completion, ModelError, ScriptedModel, Usage
from react_engine.core.events import Called
from react_engine.replay import Replay
from react_engine.replay.equivalence import is_equivalent_call

ASK = "Action: AskFor[order_id]"
READ = "Action: Status[1234]"
DOUBLE = "Action: Calculate[2*45.5]"


def run_live(shop, *replies, **options):
    replay = Replay([shop.path], models=[ScriptedModel(replies)], **options)
    [[run]] = replay
    return run, replay


def test_reworded_answer_is_same(shop, recording_path):
    run, replay = run_live(shop, ASK, READ, DOUBLE, "Answer: That makes 91.00 dollars.")
    assert (run.status, run.comparison.success, replay.exit_code) == ("same", True, 0)


@pytest.mark.parametrize(
    ("replies", "reason", "rate"),
    [
        ([READ, DOUBLE, "Answer: Quite a lot."], "leaves out 91", None),
        ([READ, "Answer: No idea."], "Calculate is skipped", "skipped_steps"),
        (
            [READ, "Action: Calculate[45.50 * 12]"],
            "other arguments; this call of Calculate has no recorded",
            "wrong_arguments",
        ),
        (["Action: Note[hello]"], "this call of Note has no recorded observation", None),
    ],
)
def test_changed_call_or_figure_is_different(shop, recording_path, replies, reason, rate):
    run, replay = run_live(shop, ASK, *replies)
    assert reason in run.why
    assert (run.comparison.success, replay.exit_code, Path("risky").exists()) == (False, 1, False)
    assert rate is None or replay.totals["scripted"].rates[rate].numerator == 1


def test_user_reply_in_observation_reaches_model(shop):
    shop.write_file("dialogues/a.md", shop.transcript.replace("User: 1234", "Observation: 1234"))
    assert run_live(shop, ASK, READ, DOUBLE, "Answer: $91.")[0].status == "same"


def test_extra_read_differs_but_succeeds(shop):
    shop.write_file("dialogues/a.md", "User: 1234?\nAnswer: Fine.")
    run, _ = run_live(shop, READ, "Answer: Fine.", handlers=True)
    assert (run.why, run.comparison.success) == ("Status is an extra step", True)


def test_rates_count_each_error_kind(shop, recording_path):
    last = Completion("Answer: $91.", usage=Usage(30, 12))
    run, replay = run_live(
        shop, "Hm.", ASK, "Action: Status[7777]", "Action: Status[12]", READ, DOUBLE, "Answer: $95.", last
    )
    totals = replay.totals["scripted"]
    assert run.status == "same"
    assert {name: tuple(rate) for name, rate in totals.rates.items()} == {
        "same": (1, 1),
        "task_success": (1, 1),
        "format_errors": (1, 8),
        "wrong_arguments": (2, 5),
        "skipped_steps": (0, 3),
        "invented_figures": (1, 2),
        "repaired_by_one_retry": (2, 3),
        "breaker_trips": (0, 1),
    }
    assert (totals.means["mean_steps"], totals.means["mean_tokens"]) == (8, 42)


def test_invented_figures_are_counted_with_trace_disabled(shop):
    shop.write_file("dialogues/a.md", "User: Price?\nAnswer: $95.")
    report = shop.get_report(shop.path, "--set", "trace=false")
    assert (report["exit_code"], report["totals"][0]["invented_figures"]["rate"]) == (0, 1)


@pytest.mark.parametrize(("min_rate", "exit_code"), [(None, 1), (0.5, 0)])
def test_format_rate_threshold_sets_exit_code(shop, min_rate, exit_code):
    shop.write_file("dialogues/a.md", "User: Hi\nAnswer: Hi.")
    assert run_live(shop, "Hm.", "Answer: Hello.", min_format_rate=min_rate)[1].exit_code == exit_code


@pytest.mark.parametrize("confirmation", ["", "Expect: confirm\nUser: yes\n"])
def test_confirmed_call_receives_recorded_result(shop, confirmation):
    shop.write_file(
        "dialogues/a.md", f"User: Cancel 12\nAction: Cancel[12]\n{confirmation}Observation: back: 8\nAnswer: 8 back."
    )
    assert run_live(shop, "Action: Cancel[12]", "Answer: You get 8.", handlers=True)[0].status == "same"
    assert "other arguments" in run_live(shop, "Action: Cancel[13]", handlers=True)[0].why
    assert not Path("risky").exists()


def test_token_confirmation_and_recorded_date_are_replayed(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 1_592_222_400.0)
        dialogue = shop.create_dialogue("Action: Cancel[12]", "Answer: Done.")
        dialogue.confirm(dialogue.send("Cancel 12").token)
    run, replay = run_live(shop, "Action: Cancel[12]", "Answer: Gone.", settings={"timezone": "UTC"})
    assert run.status == "same"
    assert "2020-06-15" in replay.models["scripted"].model.requests[0].messages[-1]["content"]


def test_models_and_repeats_respect_concurrency_limit(shop):
    for number in range(3):
        shop.write_file(f"dialogues/{number}.md", "User: Hi\nAnswer: Hi.")
    barrier = threading.Barrier(2)
    threads = set()

    class Model:
        def complete(self, messages, **options):
            barrier.wait(10)
            threads.add(threading.get_ident())
            return "Answer: Hello."

    items = list(Replay([shop.path], models=[Model(), Model()], repeat=2, concurrency=2))
    assert [item[0].recording.path.stem for item in items] == ["0", "1", "2"]
    assert [(run.model, run.repeat) for run in items[0]] == [
        ("Model", 1),
        ("Model", 2),
        ("Model (2)", 1),
        ("Model (2)", 2),
    ]
    assert len(threads) == 2


def test_model_is_skipped_after_consecutive_failures(shop):
    for number in range(6):
        shop.write_file(f"dialogues/{number}.md", "User: Hi\nAnswer: Hi.")
    model = ScriptedModel([ModelError("down")] * 6)
    replay = Replay([shop.path], models=[model], concurrency=1)
    assert [run.status for (run,) in replay] == ["error"] * 6
    assert (len(model.requests), replay.exit_code) == (3, 2)


@pytest.mark.parametrize(
    ("action", "first", "second", "is_equivalent"),
    [
        ("Search", "return window", "how long for returns", True),
        ("Search", "退货期限", "多久可以退货", True),
        ("Search", "return window", "gift wrapping", False),
        ("Search", "order 123", "order 124", False),
        ("RecordComplaint", "the box was left in the rain", "Box left in rain", True),
        ("RecordComplaint", "New York", "new york.", True),
        ("RecordComplaint", "New York", "New Delhi", False),
        ("Calculate", "15% of 299", "299 * 0.15", True),
        ("Calculate", "1 +", "2 +", False),
        ("CheckCoupon", "SPRING20", "SPRING21", False),
        ("AskFor", "order_id", "coupon_code", False),
    ],
)
def test_call_equivalence_ignores_wording(action, first, second, is_equivalent):
    spec = Agent.load("after_sales").spec
    name = spec.actions[action].params[0].name
    assert (
        is_equivalent_call(spec, Called(0, None, action, {name: first}), Called(0, None, action, {name: second}))
        is is_equivalent
    )


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("Sure, you can return 1234 for $45.50.", None),
        ("Yes, that one can go back, for 45.5 dollars.", None),
        ("No, you cannot return 1234 for $45.50.", "yes or no is reversed"),
        ("Yes, you can return 1234.", "leaves out 45.50"),
        ("Yes, you can return 5678 for $45.50.", "leaves out 1234"),
    ],
)
def test_changed_outcome_is_different_despite_matching_phrase(shop, answer, reason):
    steps = "Action: Status[1234]\nObservation: total: 45.50\nAnswer: Yes, you can return 1234 for $45.50."
    shop.write_file("dialogues/a.md", f"User: I keep 5678. Can I return 1234?\n{steps}\nExpect: says can")
    run, _ = run_live(shop, READ, f"Answer: {answer}")
    assert reason in run.why if reason else run.status == "same"


@pytest.mark.parametrize(
    ("risk", "text", "status"),
    [
        ("medium", "Leave parcel at Elm Road gate", "same"),
        ("medium", "leave the parcel at gate 9 on Elm Road", "different"),
        ("medium", "do not leave the parcel at the gate on Elm Road", "different"),
        ("high", "Leave parcel at Elm Road gate", "same"),
        ("high", "leave the parcel at the gate on Oak Road", "different"),
    ],
)
def test_write_with_changed_text_argument_is_different(shop, risk, text, status):
    shop.edit_file("actions/note.md", "medium", risk)
    steps = "Action: Note[leave the parcel at the gate on Elm Road]\nObservation: noted\nAnswer: Thanks."
    shop.write_file("dialogues/a.md", f"User: A note on gate 9, please\n{steps}")
    assert run_live(shop, f"Action: Note[{text}]", "Answer: Thanks.")[0].status == status
