"""Formats arguments and variables for the customer, in the protocol's language and the customer's time zone."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, tzinfo
from typing import Any

from .protocol import Protocol
from .values import Schema, get_type_name, to_json

ABSENT_VALUE = "-"

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d.*)?")


class ValueFormatter:
    def __init__(self, protocol: Protocol, customer_zone: tzinfo | None, agent_zone: tzinfo | None) -> None:
        self._protocol = protocol
        self._customer_zone = customer_zone
        self._agent_zone = agent_zone

    def format_argument(self, value: Any, schema: Schema) -> str:
        """A time with no offset is the customer's own wall-clock time, and is shown unchanged."""
        if isinstance(value, list) and value and not any(isinstance(item, (list, dict)) for item in value):
            separator = self._protocol.render_template("customer", "option_separator")
            return separator.join(self.format_argument(item, schema.get("items", {})) for item in value)
        if get_type_name(schema) in ("date", "date-time"):
            return self._format_temporal_value(value, is_agent_time=False)
        return self._format_plain_value(value)

    def format_variable(self, value: Any) -> str:
        """A time with no offset comes from the author's data, and is in the agent's time zone."""
        if isinstance(value, list):
            return self.format_argument(value, {})
        return self._format_temporal_value(value, is_agent_time=True)

    def _format_temporal_value(self, value: Any, is_agent_time: bool) -> str:
        if isinstance(value, str) and (match := _ISO_DATE.fullmatch(value)):
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(value.replace("Z", "+00:00"))
                return self._format_datetime(moment, is_agent_time) if match["time"] else self._format_date(moment)
        return self._format_plain_value(value)

    def _format_date(self, day: date) -> str:
        render = self._protocol.render_template
        weekday = render("turn", "weekdays").split()[day.weekday()]
        month = render("customer", "months").split()[day.month - 1]
        return render("customer", "date", weekday=weekday, year=day.year, month=month, day=day.day)

    def _format_datetime(self, moment: datetime, is_agent_time: bool) -> str:
        if moment.tzinfo is None and is_agent_time and self._agent_zone is not self._customer_zone:
            moment = moment.replace(tzinfo=self._agent_zone) if self._agent_zone else moment.astimezone()
        if moment.tzinfo and self._customer_zone:
            moment = moment.astimezone(self._customer_zone)
        time = moment.time().isoformat("seconds" if moment.second else "minutes")
        if moment.tzinfo:
            time = f"{time} {moment.tzname()}"
        return self._protocol.render_template("customer", "date_time", date=self._format_date(moment), time=time)

    def _format_plain_value(self, value: Any) -> str:
        """Escape line breaks and direction marks, which could make one question read as another."""
        if value is None:
            return ABSENT_VALUE
        if isinstance(value, bool):
            return self._protocol.render_template("customer", "value_true" if value else "value_false")
        if isinstance(value, float):
            return to_json(value).removesuffix(".0")
        text = value if isinstance(value, str) and value.isprintable() else to_json(value)
        return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
