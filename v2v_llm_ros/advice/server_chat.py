"""A chat model behind an OpenAI-compatible server, such as Ollama or llama.cpp's."""

import json
import os
from urllib.request import Request, urlopen

from v2v_llm_ros.advice import prompt
from v2v_llm_ros.advice.opinion import Opinion

KEY_VARIABLE = "V2V_LLM_API_KEY"  # not a parameter, which anyone in the ROS domain could read
MAX_REPLY = 100_000  # bytes


class ServerChat:
    def __init__(self, url: str, model: str, timeout: float) -> None:
        self.url, self.model = f"{url.rstrip('/')}/chat/completions", model
        self.timeout = timeout

    def __call__(self, messages: prompt.Messages) -> str:
        schema = {"name": "advice", "strict": True, "schema": Opinion.model_json_schema()}
        body = {
            "model": self.model,
            "messages": messages,
            "temperature": 0,
            "max_tokens": 80,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        request = Request(self.url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        with urlopen(request, timeout=self.timeout) as response:
            return json.loads(response.read(MAX_REPLY))["choices"][0]["message"]["content"]
