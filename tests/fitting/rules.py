"""The examples for the `rule` judgement: each sentence that a user typed, and whether it is one."""

from cognee_memd.hosts.claude_code.words import USER_SAID
from cognee_memd.language import typed
from tests.fitting import examples

MADE_UP_USES = 3  # they are few beside the real sentences, and their labels are surer
OVERLAP_CHARS = 20


def messages(project):
    """Each labelled prompt and refusal, with its turn and the spans in it that are rules."""
    turns = examples.turns(project)
    for row in examples.labels(project, "prompts"):
        spans = [examples.text_at(project, rule["at"]) for rule in row.get("rules", [])]
        yield row["turn"], turns[row["turn"]]["prompt"], spans
    any_refused = (examples.LABELS / project / "refusals.jsonl").exists()
    for row in examples.labels(project, "refusals") if any_refused else []:
        text = USER_SAID.search(turns[row["turn"]]["tools"][row["call"]]["output"])[1]
        yield row["turn"], text, [text[start:end] for start, end in row.get("rules", [])]


def overlaps(sentence, span):
    span = " ".join(span.split())
    return span[:OVERLAP_CHARS] in sentence or (len(sentence) > OVERLAP_CHARS and sentence in span)


def sentences(judgement, project):
    if project is None:
        return [(text, label == "rule") for label, text in examples.written("rules")] * MADE_UP_USES
    found = {}
    for _, message, spans in messages(project):
        for line in typed.sentences(message):
            text = f"{line.lead} {line.text}".strip()
            if not line.pasted:
                found[text] = found.get(text) or any(overlaps(line.text, span) for span in spans)
    return list(found.items())
