"""Input that replay cannot check, or could misread, never passes silently."""

import json

import pytest

from react_engine.replay.discovery import discover_recordings

MESSAGES = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]


@pytest.mark.parametrize("previous_turn", ["", "User: Hi\nAnswer: Hello.\n"])
@pytest.mark.parametrize("assertion", ["never calls Cancel", "never says refund", "never status gave_up"])
def test_assertion_on_turn_without_output_fails(shop, previous_turn, assertion):
    run = shop.get_single_run(shop.write_file("a.md", f"{previous_turn}User: Cancel it\nExpect: {assertion}\n"))
    assert run["status"] == "different"
    assert run["failed_assertions"][0]["actual"].startswith("not checked")


@pytest.mark.parametrize(
    ("fields", "exit_code"),
    [
        ({"expects": ["never calls Cancel"]}, 2),
        ({"expcet": "gave_up"}, 2),
        ({"assertions": ["says hello"]}, 2),
        ({"contxt": {"user_id": "u1"}}, 2),
        ({"expected_output": "Hello.", "tags": ["greeting"], "contact": {"id": 1}}, 0),
    ],
)
def test_misspelled_json_key_is_an_error(shop, fields, exit_code):
    assert (
        shop.run_replay(shop.write_file("a.json", json.dumps({"messages": MESSAGES, **fields}))).exit_code == exit_code
    )


def read_timed_csv(shop, header, times, direction):
    rows = [f"1,user,{text},{time}" for text, time in zip("abc", times, strict=True)][::direction]
    return next(discover_recordings([shop.write_file("a.csv", "\n".join([f"dialogue_id,role,text,{header}", *rows]))]))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("created_at", ["2026-10-12T09:00:00+08:00", "2026-10-12T02:00:00Z", "2026-10-12T02:00:00Z"]),
        ("时间", ["2026/9/30 9:05", "2026年9月30日 10:05", "2026/10/1 8:00"]),
        ("Time (UTC)", ["9/30/2026 11:59 AM", "9/30/2026 12:01 PM", "10/1/2026 1:00 AM"]),
        ("timestamp", ["999", "1000", "1000.5"]),
        ("time", ["23:58", "23:59", "00:01"]),
        ("date,time", ["30.09.2026,10:00", "01.10.2026,09:00", "01.10.2026,09:30"]),
    ],
)
def test_csv_rows_are_read_in_time_order(shop, header, times, direction):
    recording = read_timed_csv(shop, header, times, direction)
    assert "".join("".join(step.input_event.text for step in recording.steps).split()) == "abc"


@pytest.mark.parametrize(
    ("times", "cause"), [(["1/2/2026", "2/1/2026", "3/3/2026"], "ambiguous"), (["9:00", "later", "9:05"], "'later'")]
)
def test_unreadable_or_ambiguous_time_is_an_error(shop, times, cause):
    assert cause in read_timed_csv(shop, "time", times, 1).cause
