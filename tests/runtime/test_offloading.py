import asyncio
import threading

import pytest

from react_engine import Agent, ScriptedModel
from react_engine.core.state_machine import StateMachine
from react_engine.runtime.effects import BlockingCall, Sleep, arun_effects
from react_engine.runtime.offloading import offload_computation


def test_machine_runs_in_worker_thread_and_observer_in_loop_thread(monkeypatch):
    tick_threads = set()
    observer_threads = set()
    tick = StateMachine.tick

    def record_tick(machine, now):
        tick_threads.add(threading.current_thread())
        return tick(machine, now)

    monkeypatch.setattr(StateMachine, "tick", record_tick)
    agent = Agent(model=ScriptedModel(["Answer: Hello."]))
    agent.observers.append(lambda *_: observer_threads.add(threading.current_thread()))
    dialogue = agent.dialogue()
    dialogue.offloads_computation = True
    assert asyncio.run(dialogue.asend("Hi")).text == "Hello."
    assert tick_threads
    assert threading.current_thread() not in tick_threads
    assert observer_threads == {threading.current_thread()}


@pytest.mark.parametrize("is_commit_next", [True, False])
def test_cancellation_during_computation_runs_commit_and_cleanup(is_commit_next):
    calls = []
    started = threading.Event()
    cancelled = threading.Event()

    def generate_effects():
        try:
            started.set()
            cancelled.wait()
            yield BlockingCall(lambda: calls.append("commit")) if is_commit_next else Sleep(3600)
        except asyncio.CancelledError:
            yield BlockingCall(lambda: calls.append("cleanup"))
            raise

    async def cancel_task():
        task = asyncio.create_task(arun_effects(offload_computation(generate_effects(), list)))
        await asyncio.to_thread(started.wait)
        task.cancel()
        cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_task())
    assert calls == (["commit", "cleanup"] if is_commit_next else ["cleanup"])
