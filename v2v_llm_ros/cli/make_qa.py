from pathlib import Path
from typing import Literal

from v2v_llm_ros.evaluation.settings import DataSettings


def run(
    data: DataSettings, out: Path = Path("qa"), rules: Literal["authors", "corrected"] = "authors"
) -> None:
    """Builds Q1 to Q5 from labelled data, and writes them as the V2V-LLM authors' JSON.

    Args:
        out: A new folder, which gets a file for each kind of question.
        rules: The authors' generator misses objects at +y behind a car that is straight astern.
    """
    from tabulate import tabulate

    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.evaluation.exams import load_exams
    from v2v_llm_ros.evaluation.qa_files import SUFFIXES, write_questions

    if any(out.glob("*.json")):
        raise InputError(f"{out} already holds JSON files; choose another --out")
    exams = load_exams(data, as_published=rules == "authors")
    write_questions(out, [(exam.moments, exam.questions) for exam in exams])
    questions = [question for exam in exams for frame in exam.questions for question in frame]
    answered = {
        number: [len(q.truth) > 0 for q in questions if q.number == number] for number in SUFFIXES
    }
    print(
        tabulate(
            [(f"Q{n}", len(yes), sum(yes)) for n, yes in answered.items()],
            ["", "questions", "positive"],
        )
    )
