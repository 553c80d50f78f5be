"""Finds the line of a command's output that says what went wrong, and knows it when it recurs."""

import re
from functools import lru_cache

MAX_LINE_CHARS = 300
MIN_TELLING_WORDS = 3
ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z])?")
EXIT_NOTE = re.compile(
    r"(?i)(?:error: )?(?:command |process )?exit(?:ed with)? (?:code|status)\W+\d+"
)

# The messages of Node's test runner, of Jest and of a Rust panic run over several lines.
SPLIT_MESSAGE = re.compile(
    r"^error: \|-(?:\n(?!\w+: |error).+){1,3}|^Expected\b.*(?=\nReceived)\n.+"
    r"|^thread .* panicked at \S+:\n.+",
    re.MULTILINE,
)
EXCEPTION = r"(?:[\w.$]*(?:Error|Exception|Expired|Timeout|Exit)|[a-z_]\w*(?:\.\w+)*\.[A-Z]\w+)"
# In order of how much a line says. The first pattern that matches decides, by its first or last
# match: a compiler's first error causes the rest, while a traceback ends with its point.
TELLING = [
    (re.compile(pattern), which)
    for pattern, which in (
        (r"^E {2,}\S", 0),
        (r"\d\)?: (?:fatal )?error\b|^error\[\w+\]|undefined reference|^\S+\.go:\d+(?::\d+)?: ", 0),
        (rf"^(?:Caused by: |Uncaught |Exception in thread \S+ )?{EXCEPTION}(?: \[\w+\])?: \S", -1),
        (
            r"^(?:assertion\b.*failed|called `\w+::|panic: |thread .* panicked)"
            r"|Assertion .* failed|^Expected.* Received",
            0,
        ),
        (r"(?i)^(?:(?:fatal|error|parse error|runtime error)\b.{0,30}: +\w|conflict \()", 0),
        (r"^npm (?:ERR!|error) (?!code|errno)\w|^\S+:\d+(?::\d+)?:? +(?:[A-Z]+\d+|error)\b", 0),
        (rf"^{EXCEPTION}$", -1),
        (
            r"(?i)not found|no such |denied|refused|timed out|cannot |can't |could not |unable to"
            r"|invalid|unexpected|unbound|missing|exceed|segmentation fault|already |too many",
            0,
        ),
        (r"(?i)\berror\b|\bfail|\bexpected\b|^not ok\b", 0),
    )
]
RUNNER_ECHO = re.compile(
    r"^(?:===|ERROR: \w+ \(|error: (?:test failed|could not compile)|make\S*: \*\*\* \[)"
)
FAILED_TEST = re.compile(
    r"^(?:FAILED (?=\S+::)|(?:--- )?FAIL: |ERROR: (?=\w+ \()"
    r"|not ok \d+ - |test (?=.* FAILED$))(\S+)"
)
# A pipe into `tail` hides the exit code, but not a summary such as these.
VERDICT = re.compile(
    r"^(?:Traceback \(most recent|FAILED\b|--- FAIL|test result: FAILED|npm (?:ERR!|error) "
    r"|make\S*: \*\*\* |error: could not compile"
    r"|[#ℹ] fail [1-9]|(?:=+ |Tests: +)?[1-9]\d* failed\b)"
)
VERDICT_HINTS = ("Traceback", "FAIL", "npm ", "*** ", "fail", "could not compile")
# The command did no work: it was run from the wrong folder, or with arguments it does not take.
MISUSE = re.compile(
    r"(?i)\bcd:.*no such file|^usage:|^fatal: (?:pathspec|ambiguous argument)"
    r"|\b(?:unknown|unrecognized|invalid|illegal) (?:shorthand )?(?:option|flag|switch|argument)"
)
PASSING_DETAIL = re.compile(
    r"0x[0-9a-f]+|\b[0-9a-f-]{8,}\b|(?:[\w.~@-]*/)+|\bline \d+|(?::\d+)+|\(\d+,\d+\)"
    r"|\d+\.\d+|\d{4,}|\d+ ?m?s\b"
)


def lines_of(output: str) -> list[str]:
    plain = "\n".join(filter(None, map(str.strip, ESCAPE.sub("", output).splitlines())))
    joined = SPLIT_MESSAGE.sub(lambda match: match[0].replace("|-", "").replace("\n", " "), plain)
    return [line[:MAX_LINE_CHARS].strip() for line in joined.split("\n") if line]


@lru_cache(maxsize=2)  # each failed step is asked several things in a row
def telling_line(output: str) -> str:
    return " ".join(most_telling(lines_of(output)).split()).removeprefix("E ")


def most_telling(lines: list[str]) -> str:
    own = [line for line in lines if not (EXIT_NOTE.fullmatch(line) or RUNNER_ECHO.match(line))]
    for pattern, which in TELLING:
        if found := list(filter(pattern.search, own)):
            return found[which]
    return (own or lines or [""])[-1]


def reports_failure(output: str) -> bool:
    plain = ESCAPE.sub("", output)
    return any(hint in plain for hint in VERDICT_HINTS) and any(map(VERDICT.match, lines_of(plain)))


def is_misuse(output: str) -> bool:
    return bool(MISUSE.search(telling_line(output)))


def signature(command: str, output: str) -> str:
    """Equal for two runs that hit the same error, whatever their paths, lines and timings."""
    line = telling_line(output)
    if not line or EXIT_NOTE.fullmatch(line):
        return ""
    steady = PASSING_DETAIL.sub("", line.lower())
    if len(re.findall(r"[^\W\d]{2,}", steady)) >= MIN_TELLING_WORDS and "assert" not in steady:
        return steady
    # `assert 1 == 2` is the same error only in the same test.
    tests = (found[1] for line in lines_of(output) if (found := FAILED_TEST.match(line)))
    return f"{steady} in {next(tests, command[:MAX_LINE_CHARS])}"


def gist(output: str) -> str:
    """The few lines that episodes are built from. They give the same episode as the whole."""
    lines = lines_of(output)
    kept = [most_telling(lines), *lines[-1:]]
    for pattern in (VERDICT, FAILED_TEST):
        kept += [line for line in lines if pattern.match(line)][:1]
    first = {lines.index(line) for line in kept if line}
    last = {len(lines) - 1 - lines[::-1].index(line) for line in kept if line}
    return "\n".join(lines[at] for at in sorted(first | last))
