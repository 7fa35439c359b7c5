"""The LLM node, with a model that takes two seconds over any question in words."""

import time

from v2v_llm_ros.nodes.__main__ import main
from v2v_llm_ros.reasoning.central import Central

answer = Central.answer


def slow(self, requests, now):
    if any("slowly" in question for _, question in requests if isinstance(question, str)):
        time.sleep(2)
    return answer(self, requests, now)


if __name__ == "__main__":
    Central.answer = slow
    main("llm_node")
