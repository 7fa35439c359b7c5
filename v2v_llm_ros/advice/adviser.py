"""Asks the chat model on a thread of its own, so that plans never wait for it."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property, lru_cache
from typing import NamedTuple

from v2v_llm_ros import devices
from v2v_llm_ros.advice import prompt
from v2v_llm_ros.advice.local_chat import LocalChat
from v2v_llm_ros.advice.opinion import Opinion
from v2v_llm_ros.advice.server_chat import ServerChat
from v2v_llm_ros.advice.summary import Summary
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import DEFAULT_MODEL, AdviceSettings, AnswererSettings

log = logging.getLogger(__name__)
Said = tuple[Opinion | None, str]  # the model's opinion, and the status of its reply


class Consultation(NamedTuple):
    reply: Future[Said]
    deadline: float  # by the monotonic clock

    def settled(self) -> bool:
        return self.reply.done() or time.monotonic() >= self.deadline

    def outcome(self) -> Said:
        """Waits, at most until the deadline."""
        if wait([self.reply], max(self.deadline - time.monotonic(), 0)).done:
            return self.reply.result()
        self.reply.cancel()
        return None, "timeout"


class Adviser:
    def __init__(self, settings: AdviceSettings, answerer: AnswererSettings) -> None:
        """The model is loaded when it is first asked."""
        self.settings, self._answerer = settings, answerer
        self._thread, self._opinion = ThreadPoolExecutor(1), lru_cache(1024)(self._ask)

    @cached_property
    def _chat(self) -> Callable[[prompt.Messages], str]:
        settings = self.settings
        if settings.advice_url:
            return ServerChat(settings.advice_url, settings.advice_model, settings.advice_timeout)
        base = "" if self._answerer.answerer == "paper" else self._answerer.base_model
        name = settings.advice_model or base or DEFAULT_MODEL
        return LocalChat(name, devices.choose(self._answerer.device))

    def _ask(self, report: str) -> Opinion:
        return Opinion.model_validate_json(self._chat(prompt.messages(report)))

    def _said(self, report: str) -> Said:
        try:
            return self._opinion(report), "ok"
        except Exception as error:  # whatever the model does, the rules still answer
            log.warning("no advice from the chat model: %s", " ".join(str(error).split())[:300])
            malformed = isinstance(error, ValueError | LookupError | TypeError) and not isinstance(
                error, InputError
            )
            return None, "timeout" if isinstance(
                error, TimeoutError
            ) else "malformed" if malformed else "error"

    def consult(self, summary: Summary) -> Consultation:
        if timeout := self.settings.advice_timeout:
            reply = self._thread.submit(self._said, prompt.report(summary))
        else:
            (reply := Future[Said]()).set_result((None, "off"))
        return Consultation(reply, time.monotonic() + timeout)
