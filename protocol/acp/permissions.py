"""The choices in a permission request, and what the editor's answer means."""

from protocol.commands import Allow, Answer, Deny
from protocol.events import PermissionQuestion
from protocol.jsonrpc import Json, Response

_RULE_CHARACTERS = 80


def choices(question: PermissionQuestion) -> list[Json]:
    rules = ", ".join(question.suggested_rules)
    shown = rules if len(rules) <= _RULE_CHARACTERS else f"{rules[:_RULE_CHARACTERS]}…"
    always = {"allow_always": f"Always allow {shown} in this project"} if rules else {}
    names = {"allow_once": "Allow"} | always | {"reject_once": "Reject"}
    return [{"optionId": kind, "kind": kind, "name": name} for kind, name in names.items()]


def answer_from(response: Response, question: PermissionQuestion) -> Answer:
    question_id = str(response.id)
    if response.error:
        return Answer(question_id, error=f"the editor answered with an error: {response.error.message}")
    match response.result:
        case {"outcome": {"outcome": "selected", "optionId": "allow_once"}}:
            return Answer(question_id, Allow())
        case {"outcome": {"outcome": "selected", "optionId": "allow_always"}}:
            return Answer(question_id, Allow(allow_rules=question.suggested_rules, lasting=True))
        case {"outcome": {"outcome": "selected", "optionId": "reject_once"}}:
            return Answer(question_id, Deny())
        case {"outcome": {"outcome": "cancelled"}}:
            return Answer(question_id, Deny("the user cancelled", interrupt=True))
    return Answer(question_id, error="the editor's answer is none of the options")
