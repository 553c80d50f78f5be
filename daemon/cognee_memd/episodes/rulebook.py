"""Works out which rules stand, from all the times that one was stated."""

from collections.abc import Iterable

from cognee_memd.domain.rules import Rule
from cognee_memd.episodes.rules import SURE_ODDS
from cognee_memd.language.demands import agrees, clashes, demand_of
from cognee_memd.language.instructions import complains, insists, instructing_part

HABIT_CHATS = 2
REACH = {"task": 0, "project": 1, "everywhere": 2}


def settle(statements: Iterable[Rule], in_chat: bool = True) -> list[Rule]:
    """Take them oldest first. Return each rule once: the confirmed and the repeated ones first.

    A rule for one task sets a wider one aside only in that task's chat.
    """
    book: list[Rule] = []
    # Someone else's come last, so that they have no part in how the user's own stand.
    for new in sorted(statements, key=is_theirs):
        stance = demand_of(new.text)
        near = [rule for rule in book if not stance.terms.isdisjoint(demand_of(rule.text).terms)]
        if is_theirs(new):
            if any(repeats(new, rule) for rule in near if not is_theirs(rule)):
                continue
            near = list(filter(is_theirs, near))
        standing = [rule for rule in near if rule.state in ("in force", "suggested")]
        if new.state == "in force":
            new.learned_in = new.turn
            for old in standing:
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


def is_theirs(rule: Rule) -> bool:
    return rule.source == "import"


def repeats(new: Rule, old: Rule) -> bool:
    one, other = demand_of(new.text), demand_of(old.text)
    if (new.state == "retired") != (old.state == "retired") and new.state != "suggested":
        return False
    if new.source != "user" and old.source == "user":  # it adds nothing, and must add no words
        return agrees(one, other) and one.terms <= other.terms
    return agrees(one, other) and not clashes(one, other)


def joined(old: Rule, new: Rule) -> Rule:
    """The statement that speaks for both is the user's own, and the clearest."""
    kept, other = sorted((old, new), key=authority, reverse=True)
    if is_plainer(other, kept):
        other.state = kept.state
        kept, other = other, kept
    others = [*kept.repeats, other, *other.repeats]
    other.repeats = []
    kept.learned_in = old.learned_in or new.learned_in
    kept.repeats = [each for each in others if each.source == kept.source or each.confirmed]
    if kept.state == "suggested" and is_habit(kept):
        kept.state, kept.learned_in = "in force", new.turn
    return kept


def is_plainer(one: Rule, other: Rule) -> bool:
    """Of two mere orders, the longer has more that was meant only for its moment.

    A complaint, such as "you missed the changelog", does not say what to do.
    """
    if any(r.source != "user" or r.confirmed or instructing_part(r.text) for r in (one, other)):
        return False
    sizes = [(complains(r.text), len(demand_of(r.text).terms)) for r in (one, other)]
    return one.scope == other.scope and sizes[0] < sizes[1]


def is_habit(rule: Rule) -> bool:
    said = [each for each in (rule, *rule.repeats) if each.source == "user" and insists(each.text)]
    return len({each.session for each in said}) >= HABIT_CHATS


def authority(rule: Rule) -> tuple[bool, bool, int, int, float]:
    fullness = len(demand_of(rule.text).terms) if rule.odds >= SURE_ODDS else 0
    return rule.state != "suggested", rule.confirmed, REACH[rule.scope], fullness, rule.odds
