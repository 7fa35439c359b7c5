"""An opinion of a summary, the rules' own, and the advice that the two make together."""

from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel, ConfigDict

from v2v_llm_ros.advice.summary import HORIZON, Summary

Action = Literal["proceed", "slow", "stop"]
Direction = Literal["front", "front left", "back left", "back", "back right", "front right"]
ACTIONS: tuple[Action, ...] = get_args(Action)  # ever more cautious
STOP_WITHIN = 2.25  # seconds


class Opinion(BaseModel):
    """The schema of a chat model's reply."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    hazards: tuple[Direction, ...]
    action: Action


class Advice(NamedTuple):
    opinion: Opinion
    risk: float  # 0 to 1
    decided_by: str  # llm; or rules, when they were more cautious or there is no usable reply
    llm_status: str  # ok, timeout, malformed, error or off


def risk(summary: Summary) -> float:
    """One for contact now, falling to zero for none within the horizon."""
    return max(1 - min(each.contact for each in summary.regions.values()) / (HORIZON + 0.5), 0.0)


def by_rules(summary: Summary) -> Opinion:
    contacts = {
        name: each.contact for name, each in summary.regions.items() if each.contact <= HORIZON
    }
    action = ACTIONS[bool(contacts) + any(at <= STOP_WITHIN for at in contacts.values())]
    return Opinion.model_validate({"hazards": [*contacts], "action": action})


def advise(summary: Summary, said: Opinion | None, llm_status: str) -> Advice:
    """The rules can only make the model's action more cautious, and only add to its hazards."""
    rules = by_rules(summary)
    if said is None:
        return Advice(rules, risk(summary), "rules", llm_status)
    action = max(said.action, rules.action, key=ACTIONS.index)
    hazards = tuple(name for name in get_args(Direction) if name in said.hazards + rules.hazards)
    decider = "llm" if action == said.action else "rules"
    return Advice(Opinion(hazards=hazards, action=action), risk(summary), decider, llm_status)
