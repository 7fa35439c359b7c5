"""The advise service. The rules are applied last, to the newest scene, however slow the model."""

from v2v_llm_ros import limits
from v2v_llm_ros.advice import prompt
from v2v_llm_ros.advice.adviser import Adviser, Consultation
from v2v_llm_ros.advice.opinion import advise
from v2v_llm_ros.advice.summary import Summary, summarise
from v2v_llm_ros.nodes import messages
from v2v_llm_ros.nodes.base import WorkingNode
from v2v_llm_ros.nodes.plans import PlanChannel
from v2v_llm_ros.nodes.services import BUSY, Job, respond
from v2v_llm_ros.planning.pilot import Intent
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.reasoning.queries import Answer, Status
from v2v_llm_ros.settings import LlmSettings


class Advising:
    def __init__(
        self, node: WorkingNode[LlmSettings], central: Central, channels: dict[str, PlanChannel]
    ) -> None:
        self.node, self.central, self.channels = node, central, channels
        self._adviser = Adviser(node.settings, node.settings)
        self._open: list[tuple[Job, Consultation]] = []

    def _summary(self, job: Job, now: float) -> Summary | None:
        """Fills the response's status, text and sources. None if that is a refusal."""
        store, refusal = self.central.store, self.central.refusal(job.asker, now)
        motion = None if refusal else store.sources[job.asker].motion
        if motion is None:
            respond(job.response, refusal or Answer(Status.NO_POSE, "Your speed is not yet known."))
            return None
        scene, channel = store.scene(now, job.asker), self.channels.get(job.asker)
        view = self.central.reasoner.viewpoint(scene, scene.index(job.asker))
        summary = summarise(view, motion, channel.intent(store) if channel else Intent())
        respond(
            job.response, Answer(Status.OK, prompt.report(summary), data_age=store.ages(scene, now))
        )
        return summary

    def step(self, new: list[Job], now: float) -> list[Job]:
        """Returns the jobs that are now answered."""
        done = []
        for job in new:
            if len(self._open) >= limits.MAX_ADVISING:
                respond(job.response, BUSY)
            elif summary := self._summary(job, now):
                self._open.append((job, consultation := self._adviser.consult(summary)))
                consultation.reply.add_done_callback(lambda _: self.node.wake())
                continue
            done.append(job)
        for entry in [entry for entry in self._open if entry[1].settled()]:
            self._open.remove(entry)
            job, outcome = entry[0], entry[1].outcome()
            if summary := self._summary(job, now):
                messages.fill_advice(job.response, advise(summary, *outcome))
            done.append(job)
        return done
