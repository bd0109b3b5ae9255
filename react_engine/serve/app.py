"""The HTTP routes and the execution of a turn.

Each turn runs in its own task and writes to a queue that the response reads. A client disconnect therefore does not
cancel the turn, and a retry gets the logged reply. Error responses contain no internal details.
"""

from __future__ import annotations

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from ..agent import Agent
from ..core.reply import Reply
from ..core.states import ACTING
from ..core.stream_events import TextStreamReducer
from ..errors import ModelError, StoreError, UsageError
from .auth import (
    Caller,
    authenticate_request,
    get_configured_api_key,
    get_required_context_keys,
    identify_caller,
    to_header_name,
)
from .background_requests import BackgroundRequests
from .dialogue_resolver import DialogueResolver, ResolvedTurn
from .openai_format import (
    ChatRequest,
    ResponseBuilder,
    TurnResult,
    build_error_body,
    format_sse_event,
    parse_chat_request,
)
from .parser_process import parse_large_request

logger = logging.getLogger("react_engine")

MAX_BODY_BYTES = 64 * 1024 * 1024  # a client resends every earlier attachment with each message
MAX_INLINE_BODY_BYTES = 32 * 1024  # a larger body is parsed in a thread or a process
MAX_TURNS = 2_000
BODY_TIMEOUT_SECONDS = 30

TurnOutput = str | TurnResult | HTTPException  # text chunks, then one result or error


def create_app(agent: Agent, api_key: str | None = None, max_turns: int = MAX_TURNS) -> Starlette:
    """Return the ASGI app.

    `api_key` defaults to REACT_ENGINE_API_KEY; without a key, only loopback clients are served.
    """
    if agent.store is None:
        raise UsageError("a served agent keeps its dialogues in a store: load it with store='sqlite:///dialogues.db'")
    if host_action_names := [action.name for action in agent.spec.actions.values() if action.executor == "host"]:
        raise UsageError(
            f"a chat client cannot run `handler: host` actions: give {', '.join(host_action_names)} another handler"
        )
    agent.dialogue()  # raises if an action has no handler
    service = _ChatService(agent, get_configured_api_key() if api_key is None else api_key, max_turns)
    _freeze_heap()  # not only in `lifespan`, which a mounted app never enters
    routes = [
        Route("/v1/chat/completions", service.create_completion, methods=["POST"]),
        Route("/v1/models", service.list_models),
        Route("/health", service.get_health),
    ]
    return Starlette(
        routes=routes, exception_handlers={HTTPException: _build_error_response}, lifespan=service.lifespan
    )


def _freeze_heap() -> None:
    """Exempt the existing objects, mostly those of modules, from full garbage collections, which stop every thread."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()


class _ChatService:
    def __init__(self, agent: Agent, api_key: str, max_turns: int) -> None:
        self._agent = agent
        self._api_key = api_key
        self._max_turns = max_turns
        self._turn_tasks: set[asyncio.Task[None]] = set()
        self._background_requests = BackgroundRequests(agent)
        self._pending_request_count = 0
        self._start_time = int(time.time())

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        _freeze_heap()  # again, since the model has been loaded in the meantime
        yield
        await asyncio.gather(*self._turn_tasks)  # uvicorn waits only for turns whose client is still connected

    async def get_health(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def list_models(self, request: Request) -> Response:
        authenticate_request(request, self._api_key)
        model = {
            "id": self._agent.spec.name,
            "object": "model",
            "created": self._start_time,
            "owned_by": "react-engine",
        }
        return JSONResponse({"object": "list", "data": [model]})

    async def create_completion(self, request: Request) -> Response:
        authenticate_request(request, self._api_key)
        caller = identify_caller(request, self._agent.spec, bool(self._api_key))
        chat_request = await self._read_request(request)
        queue: asyncio.Queue[TurnOutput] = asyncio.Queue()
        task = asyncio.create_task(self._run_turn(caller, chat_request, queue))
        self._turn_tasks.add(task)
        task.add_done_callback(self._turn_tasks.discard)

        response_builder = ResponseBuilder(self._agent.spec.name)
        text = ""
        while isinstance(output := await queue.get(), str):
            if (
                chat_request.stream
            ):  # start streaming after the first chunk, so that an earlier failure has an HTTP status
                headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
                return StreamingResponse(
                    _iter_response_chunks(response_builder, chat_request, output, queue),
                    200,
                    headers,
                    "text/event-stream",
                )
            text += output
        if isinstance(output, HTTPException):
            raise output
        return JSONResponse(response_builder.build_completion(text, output))

    async def _read_request(self, request: Request) -> ChatRequest:
        # A web page can send other content types without a CORS preflight.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "the content type must be application/json")
        if len(self._turn_tasks) + self._pending_request_count >= self._max_turns:
            raise HTTPException(
                429, f"{self._max_turns:,} turns are in progress (max_turns): try again", {"Retry-After": "1"}
            )
        self._pending_request_count += 1
        try:
            chunks = await asyncio.wait_for(_read_body(request), BODY_TIMEOUT_SECONDS)
            attachment_text = self._agent.spec.protocol.render_template("turn", "attachment")
            if sum(map(len, chunks)) > MAX_INLINE_BODY_BYTES:
                return await asyncio.to_thread(parse_large_request, chunks, attachment_text)
            return parse_chat_request(b"".join(chunks), attachment_text)
        except (asyncio.TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"the body did not arrive within {BODY_TIMEOUT_SECONDS} s") from None
        finally:
            self._pending_request_count -= 1

    async def _run_turn(self, caller: Caller, chat_request: ChatRequest, queue: asyncio.Queue[TurnOutput]) -> None:
        turn = None
        try:
            resolver, turn, is_background = await asyncio.to_thread(self._resolve_turn, caller, chat_request)
            turn.dialogue.offloads_computation = True
            if chat_request.stream:
                reply, sent_text = await _stream_turn(turn, queue)
            else:
                reply = await turn.dialogue.asend(turn.text, turn.message_id, turn.sent_at)
                sent_text = turn.prefix + reply.text
                queue.put_nowait(sent_text)
            queue.put_nowait("" if is_background else resolver.build_token_suffix(turn.dialogue, reply, sent_text))
            queue.put_nowait(TurnResult(reply, turn.dialogue.id))
        except Exception as error:
            queue.put_nowait(self._to_http_error(error, caller, turn))

    def _resolve_turn(self, caller: Caller, chat_request: ChatRequest) -> tuple[DialogueResolver, ResolvedTurn, bool]:
        """The last item tells whether this is a background request. It scans the whole request, and reads the store."""
        resolver = DialogueResolver(self._agent, caller, chat_request)
        if self._background_requests.matches(chat_request):
            return resolver, resolver.create_detached_turn(self._background_requests.create_agent()), True
        return resolver, resolver.resolve_turn(), False

    def _to_http_error(self, error: Exception, caller: Caller, turn: ResolvedTurn | None) -> HTTPException:
        if isinstance(error, HTTPException):
            return error
        missing_keys = get_required_context_keys(self._agent.spec) - {*caller.context, *caller.secrets}
        if isinstance(error, UsageError) and missing_keys and turn and turn.dialogue.state is ACTING:
            headers = ", ".join(f"x-context-{to_header_name(name)}" for name in sorted(missing_keys))
            return HTTPException(400, f"the action requires customer context: the host must send {headers}")
        is_expected = isinstance(error, (ModelError, StoreError))
        logger.error(
            "A turn of %s failed: %s", turn.dialogue if turn else "a dialogue", error, exc_info=not is_expected
        )
        if isinstance(error, ModelError):
            return HTTPException(502, "the model did not answer: send the request again")
        if isinstance(error, StoreError):
            return HTTPException(503, "the dialogue could not be read or saved: send the request again")
        return HTTPException(500, "the turn failed: the server's log has the cause")


async def _read_body(request: Request) -> list[bytes]:
    """Return the body in parts, because copying a large one whole would block the event loop."""
    chunks = []
    byte_count = 0
    content_length = request.headers.get("content-length", "")
    if not (content_length.isdecimal() and int(content_length) > MAX_BODY_BYTES):
        async for chunk in request.stream():
            chunks.append(chunk)
            byte_count += len(chunk)
            if byte_count > MAX_BODY_BYTES:
                break
        else:
            return chunks
    raise HTTPException(413, f"the body is larger than {MAX_BODY_BYTES:,} bytes")


async def _stream_turn(turn: ResolvedTurn, queue: asyncio.Queue[TurnOutput]) -> tuple[Reply, str]:
    """Stream the turn into `queue` and return its reply and the streamed text.

    For a repeated message, the reply is the original one, not the dialogue's latest.
    """
    reduce_to_text = TextStreamReducer()
    sent_text = turn.prefix
    if turn.prefix:
        queue.put_nowait(turn.prefix)
    async with aclosing(turn.dialogue.astream_events(turn.text, turn.message_id, turn.sent_at)) as events:
        async for event in events:
            if chunk := reduce_to_text(event):
                sent_text += chunk
                queue.put_nowait(chunk)
    assert isinstance(event, Reply)
    return event, sent_text


async def _iter_response_chunks(
    response_builder: ResponseBuilder, chat_request: ChatRequest, first_chunk: str, queue: asyncio.Queue[TurnOutput]
) -> AsyncIterator[str]:
    yield response_builder.build_chunk({"role": "assistant", "content": first_chunk})
    while isinstance(output := await queue.get(), str):
        yield response_builder.build_chunk({"content": output})
    if isinstance(output, HTTPException):
        yield format_sse_event(build_error_body(output))
        return
    usage = response_builder.build_chunk(None, usage=output.usage) if chat_request.stream_usage else ""
    yield response_builder.build_chunk({}, "stop", react_engine=output.extension_fields) + usage + "data: [DONE]\n\n"


async def _build_error_response(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse(build_error_body(error), error.status_code, error.headers)
