"""Reads outlines for what failed and what fixed it, and for how one turn bears on another."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import ne
from posixpath import basename, splitext

from msgspec import Struct

from cognee_memd.episodes.outlines import Move, Outline
from cognee_memd.language.reasons import is_quantity

MAX_TURNS = 8
MAX_CHANGES = 6
RAN = "ran "  # begins a change that a command made
PLAIN_SUBJECT_TERMS = 7  # two longer subjects share a word or two by chance
SMALL_CHANGE_WORDS = 16
TEST_FILE = re.compile(r"(?:^|[/._-])(?:tests?|specs?)[/._-]")
ASKS_FOR_TEST = re.compile(r"(?:please )?(?:add|write)\b.{0,20}\btests?\b")
OUTPUT_PLUMBING = re.compile(r"^cd \S+ *&& *| *2>&1| *\| *(?:tail|head|grep|tee)\b.*")
DOES_NO_WORK = re.compile(r" --(?:help|version|collect-only|dry-run|list)\b")
# With such an option a command passes although the cause is still there.
OVERRIDES = re.compile(r" (?:--(?:admin|force|no-verify|skip|ignore|insecure)\b|\|\| *true\b)")
SUBCOMMAND = re.compile(r"(?:[a-z][\w:-]*(?: |$)){1,3}")
LAUNCHERS = frozenset(("python", "python3", "uv", "npx", "poetry", "run", "sudo", "sh", "bash"))


class Attempt(Struct):
    turn: str
    tried: list[str]  # the changes that it put to the test
    command: str  # empty when it was the user who said that it failed
    error: str
    resolved: bool = False


class Fix(Struct):
    turn: str
    changes: list[str]
    passed: str  # the command that then passed; empty when nothing confirmed it
    errors: list[str]


def trace(moves: Sequence[tuple[str, Move]]) -> tuple[list[Attempt], list[Fix]]:
    """Pair each failure with the changes between its last run and the run that passed."""
    attempts: list[Attempt] = []
    fixes: list[Fix] = []
    failing: list[tuple[Attempt, list[Move]]] = []  # each with the moves made since
    untested: list[Move] = []
    for turn, move in moves:
        if move.kind == "fail":
            attempt = Attempt(turn, changes_in(untested), move.text, move.error)
            attempts.append(attempt)
            failing.append((attempt, []))
            untested = []
            continue
        passed = [each for each in failing if move.kind == "run" and retries(move.text, *each)]
        if passed:
            fixes.append(fix_of(turn, passed, move.text))
            failing = [each for each in failing if not each[0].resolved]
            continue
        untested = [*untested, move] if move.writes or failing else untested
        for _, since in failing:
            since.append(move)
    if failing and any(move.writes or not failing[-1][0].command for move in failing[-1][1]):
        fixes.append(fix_of(moves[-1][0], failing, ""))
    distinct = {(each.command, each.error, *each.tried): each for each in attempts}
    return list(distinct.values()), fixes


def fix_of(turn: str, failures: list[tuple[Attempt, list[Move]]], passed: str) -> Fix:
    for attempt, _ in failures:
        attempt.resolved = bool(passed)
    since = next((moves for _, moves in reversed(failures) if moves), [])
    errors = list(dict.fromkeys(attempt.error for attempt, _ in failures))
    return Fix(turn, changes_in(since), passed, errors)


def changes_in(moves: list[Move]) -> list[str]:
    """Other commands count only where nothing was written: mostly they are just a look."""
    ordered = [move for move in moves if move.writes] or moves
    return list(dict.fromkeys(map(describe, ordered)))[:MAX_CHANGES]


def describe(move: Move) -> str:
    return move.text if move.kind == "edit" else RAN + move.text


def retries(command: str, failure: Attempt, since: list[Move]) -> bool:
    """Whether a command that passed does the job of one that failed."""
    if is_other_job(command, failure.command):
        return False
    if DOES_NO_WORK.search(command) and command != failure.command:
        return False
    if not failure.command:
        return any(move.writes for move in since)
    if set(OVERRIDES.findall(command)) - set(OVERRIDES.findall(failure.command)):
        return False
    now, then = words_of(command), words_of(failure.command)
    added, dropped = set(now) - set(then), set(then) - set(now)
    if not now or not then:
        return now == then
    if not dropped:
        options = all(word.startswith("-") or "=" in word for word in added)
        return options or bool(since) or len(then) > 1
    if since:
        return not added or (now[:2] == then[:2] and len(now) > 1)
    return len(set(now) & set(then)) > len(added | dropped)


def is_other_job(one: str, other: str) -> bool:
    """`gh pr merge` does not do the job of `gh pr checks`, though they begin alike."""
    return any(map(ne, job_of(one), job_of(other)))


@lru_cache(maxsize=1024)
def job_of(command: str) -> list[str]:
    named = SUBCOMMAND.match(OUTPUT_PLUMBING.sub("", command))
    return words_of(named[0]) if named else []


@lru_cache(maxsize=1024)
def words_of(command: str) -> list[str]:
    words = (
        splitext(basename(word))[0] or word for word in OUTPUT_PLUMBING.sub("", command).split()
    )
    return [
        word for word in words if word not in LAUNCHERS and word not in ("-m", "-q", "-v", "-x")
    ]


def continues(earlier: list[Outline], turn: Outline, adjacent: bool) -> bool:
    """Whether a turn goes on with an episode of its session. Other work may lie between them."""
    if len(earlier) >= MAX_TURNS:
        return False
    if turn.git and turn.git.discards and not turn.wrote:
        return False  # it ends the work, and is not part of it
    attempts, _ = trace([("", move) for outline in earlier for move in outline.moves])
    failing = [words_of(attempt.command) for attempt in attempts if not attempt.resolved]
    signatures = {move.signature for outline in earlier for move in outline.moves} - {""}
    shared = len({term for outline in earlier for term in outline.subject} & set(turn.subject))
    same_files = any(set(outline.files) & set(turn.files) for outline in earlier)
    reruns = any(words_of(move.text) in failing for move in turn.moves)
    same_error = any(move.signature in signatures for move in turn.moves)
    if reruns and (adjacent or shared or same_files or same_error or turn.reaction):
        return True
    if not failing and any(ends(turn, outline) for outline in earlier):
        return adjacent and turn.reaction == "complaint"  # otherwise a decision of its own
    explains = bool(turn.reasons) and not turn.files
    if not adjacent:
        return shared >= 2 and (explains or turn.reaction == "complaint")
    if turn.reaction == "afterthought":
        return not turn.files or shared > 0
    proposed = not any(outline.files for outline in earlier)
    if turn.reaction == "reply":
        moves_on = turn.files and len(turn.subject) > 1 and not (shared or same_files or proposed)
        return bool(failing) or not moves_on
    follows_up = explains or same_files or (proposed and bool(turn.files or turn.statement))
    return turn.reaction == "complaint" or (shared >= 2 and follows_up)


def ends(later: Outline, earlier: Outline) -> bool:
    return bool(earlier.statement) and (undoes(later, earlier) or replaces(later, earlier))


def undoes(later: Outline, earlier: Outline, at_once: bool = False) -> bool:
    """Whether its edits take out what the earlier put in. Later on, only a small change tells."""
    if len(earlier.wrote) > SMALL_CHANGE_WORDS and not at_once:
        return False
    undone = len(set(later.erased) & set(earlier.wrote))
    return bool(set(later.files) & set(earlier.files)) and 2 * undone > len(earlier.wrote)


def only_tests(outline: Outline) -> bool:
    if outline.files:
        return all(map(TEST_FILE.search, outline.files))
    return bool(ASKS_FOR_TEST.match(outline.statement.lower()))


def replaces(later: Outline, earlier: Outline) -> bool:
    """Whether two statements look like different answers to one question."""
    if not later.statement or not earlier.can_be_replaced:
        return False
    if only_tests(later) and not only_tests(earlier):
        return False
    # Chores are asked for again and again in like words, and none replaces the last.
    if not (later.decision or later.force == "reversal"):
        return False
    is_plain_choice = earlier.force and len(earlier.subject) <= PLAIN_SUBJECT_TERMS
    if not (earlier.decision or earlier.asks or is_plain_choice):
        return False
    same_files = bool(set(later.files) & set(earlier.files))
    new, old = set(later.subject), set(earlier.subject)
    shared = sum(not is_quantity(term) for term in new & old)
    fewer, more = sorted((len(new), len(old)))
    alike = shared >= 2 and 2 * shared >= fewer and 3 * shared >= more
    alike = alike and (same_files or not (later.files and earlier.files))
    if later.force != "reversal":
        return alike and bool(old - new and new - old) and (bool(later.force) or 2 * shared >= more)
    # "Replace the cart icon" gives up an icon, and not the cart.
    if 2 * len(old & set(later.given_up) - set(earlier.given_up)) > len(later.given_up):
        named = shared > 0 and (same_files or len(new) <= 3 or 2 * shared >= fewer)
        return named and fewer <= PLAIN_SUBJECT_TERMS
    if later.statement == earlier.statement or (earlier.force == "reversal" and new <= old):
        return False  # the same reversal, told twice
    new_value = any(map(is_quantity, new - old)) and any(map(is_quantity, old - new))
    return alike or (
        new_value and shared >= (1 if same_files else 2) and fewer <= PLAIN_SUBJECT_TERMS
    )
