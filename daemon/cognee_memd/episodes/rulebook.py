"""Works out which rules stand, from all the times that one was stated."""

from collections.abc import Iterable

from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.rules import OFFERED_ODDS, SURE_ODDS
from cognee_memd.language.demands import agrees, asks_more, clashes, demand_of
from cognee_memd.language.instructions import folders_in, lifted_by

REACH = {"task": 0, "paths": 1, "project": 1, "everywhere": 2}


def settle(statements: Iterable[Rule], in_chat: bool = True) -> list[Rule]:
    """Take them oldest first. Return each rule once: the confirmed and the repeated ones first.

    A rule for one task sets a wider one aside only in that task's chat.
    """
    book: list[Rule] = []
    # Someone else's come last, so that they have no part in how the user's own stand.
    for new in sorted(statements, key=is_theirs):
        stance = demand_of(new.text)
        near = [rule for rule in book if not stance.terms.isdisjoint(demand_of(rule.text).terms)]
        near = [rule for rule in near if not is_lifting(rule)]
        if is_theirs(new):
            if any(repeats(new, rule) for rule in near if not is_theirs(rule)):
                continue
            near = list(filter(is_theirs, near))
        if is_lifting(new):
            if lift(new, near if in_chat or new.scope != "task" else []):
                book.append(new)
            continue
        # Each holds in its own folder.
        near = [rule for rule in near if paths_of(rule) == paths_of(new)]
        if new.state == "in force":
            new.learned_in = new.turn
            for old in (rule for rule in near if rule.state in ("in force", "suggested")):
                reaches = in_chat or new.scope != "task"
                if reaches and old.turn != new.turn and clashes(stance, demand_of(old.text)):
                    old.state, old.replaced_by = "replaced", new.id
        # Only the user's own clear words bring back a rule that was retired or replaced.
        peers = [rule for rule in near if new.state != "in force" or rule.state != "replaced"]
        same = next((rule for rule in peers if repeats(new, rule)), None)
        if same:
            book = [rule for rule in book if rule is not same]
        book.append(joined(same, new) if same else new)
    return sorted(book, key=lambda r: (r.scope == "task", r.confirmed, r.times, r.odds))[::-1]


def lift(new: Rule, near: list[Rule]) -> bool:
    """End the rules that these words take back. Return whether the words are worth keeping.

    They are no rule themselves. Retiring them brings the rules back. If they end none here,
    they may still end a written one.
    """
    if new.state != "in force":
        return new.state == "retired"
    standing = {rule.id: rule.text for rule in near if rule.state == "in force"}
    ended = ended_by(new, standing)
    for old in (rule for rule in near if rule.id in ended):
        old.state, old.replaced_by = "replaced", new.id
    new.state, new.learned_in = "replaced", new.turn
    return True


def paths_of(rule: Rule) -> list[str]:
    named = rule.files if rule.scoped else folders_in(rule.text)
    return [name.rstrip("/") for name in named]


def is_lifting(rule: Rule) -> bool:
    return bool(lifted_by(rule.text)) and not rule.confirmed


def ended_by(new: Rule, standing: dict[str, str]) -> list[str]:
    """Of earlier rules' texts by id, the ids of those that it takes back or contradicts."""
    if not is_lifting(new):
        here = (id for id, text in standing.items() if folders_in(text) == paths_of(new))
        return [id for id in here if clashes(demand_of(new.text), demand_of(standing[id]))]
    named = demand_of(lifted_by(new.text)).terms
    stances = {id: demand_of(text) for id, text in standing.items()}
    ended = [id for id, each in stances.items() if each.banned and each.banned <= named]
    about = [id for id, each in stances.items() if named and named <= each.terms]
    return about if not ended and len(about) == 1 and "rule" in new.text.lower() else ended


def is_theirs(rule: Rule) -> bool:
    return rule.source == "import"


def repeats(new: Rule, old: Rule) -> bool:
    one, other = demand_of(new.text), demand_of(old.text)
    if (new.state == "retired") != (old.state == "retired") and new.state != "suggested":
        return False
    if new.source != "user" and old.source == "user":  # it adds nothing, and must add no words
        return agrees(one, other) and one.terms <= other.terms
    if new.state == old.state == "in force" and asks_more(one, other) and asks_more(other, one):
        return False  # to say both twice is better than to lose one
    return agrees(one, other) and not clashes(one, other)


def joined(old: Rule, new: Rule) -> Rule:
    """The statement that speaks for both is the user's own, and the clearest."""
    kept, other = sorted((old, new), key=authority, reverse=True)
    others = [*kept.repeats, other, *other.repeats]
    other.repeats = []
    kept.learned_in = old.learned_in or new.learned_in
    kept.repeats = [each for each in others if each.source == kept.source or each.confirmed]
    if old.session != new.session:
        kept.odds = max(kept.odds, OFFERED_ODDS)
    return kept


def authority(rule: Rule) -> tuple[bool, bool, int, int, float]:
    # Of two doubtful wordings, the longer has more that was meant only for its moment.
    fullness = len(demand_of(rule.text).terms) * (1 if rule.odds >= SURE_ODDS else -1)
    return rule.state != "suggested", rule.confirmed, REACH[rule.scope], fullness, rule.odds
