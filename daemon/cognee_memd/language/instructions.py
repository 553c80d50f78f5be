"""The grammar of a standing instruction, which sets it apart from an order for the moment.

Fitted weights alone took "commit and push" for a rule. No pattern here names a tool or a product.
"""

import re
from functools import lru_cache

# Where a clause can begin, with the words that people put before its verb.
START = (
    r"(?:^|[,;:(!—]\s*|\.\.+\s*|\s-\s|\b(?:and|but|so|please|pls|also|btw|yes|no|ok|okay|now) "
    r"|\b(?:ensure|make sure|remember|note)(?: that| to| you)? |\b(?:way|so) that (?=no ))"
)
MODAL = r"(?:should|must|needs? to|ha(?:ve|s) to|wants? to|shall)"
NOT = r"(?:do not|don'?t)"
LIMIT = rf"\b(?:{NOT}|never|always|only|no|keep|stay|leave|avoid|stick|use|must)\b"
# After "don't" or "always", these tell of the speaker, the moment or what a program does.
IDLE = (
    r"(?!(?:mind|worry|bother|know|think|see|seen|get|got|understand|care|have|had|need|like|feel"
    r"|remember|recall|believe|really|necessar\w+|even|forget|be|been|do|said|saw|heard|want|wait"
    r"|mean|seem|work|match|exist|fix|stop|implement|start|proceed|continue|end|hold|we|you"
    r"|show|display|render|hide|return|\w+[^e]ed|\w+[^su\W]s)\b)"
)
# "Don't shorten the message" is about one message, but these forbid a thing for good.
GUARDED = r"(?:touch|edit|modify|use|commit|run|break|skip|mock|bypass|push)"
TASK = (
    r"\b(?:(?:for|during|throughout|in) (?:the rest of (?:this|the)|this|the (?:current|whole))"
    r"(?: \w+)? (?:task|session|chat|conversation|pr|branch|refactor\w*|migration|ticket|job|work)"
    r"|until (?:i (?:say|tell)|further notice))\b"
)
ALL_PROJECTS = (
    r"(?:(?:in|for|across|on|to) (?:all|any|every) (?:of )?(?:my |our )?(?:other )?"
    r"(?:projects?|repos?|repositor(?:y|ies)|codebases?)|(?:whatever|no matter) (?:the )?project)\b"
)
THIS_PROJECT = r"(?:this|our) (?:repo\w*|project|codebase)\b"
# How work is done, in any project. A sentence without such a word is likelier to be a feature.
CRAFT_WORDS = (
    r"(?:commit|push|merg|rebas|squash|stash|branch|master|main\b|trunk|prs?\b|pull request"
    r"|test|mock|coverage|ci\b|lint|format|review|(?:pre)?releas|deploy|publish|version|changelog|hook"
    r"|docs?\b|docstring|documentation|readme|comment|spelling|terminolog|emoji|nam(?:e|ing)"
    r"|depend|librar|package|import|export|migration|schema|api\b|module|function|code|types?\b"
    r"|script|lockfile|generated|secret|production|fallback|compatib|style|convention|ticket"
    r"|ask|confirm|answer|repl(?:y|ies)|respon[ds]|install|us(?:es?|ing)\b|touch|files\b"
    r"|modify|edit\b|prefer|(?:stop|quit) \w+ing)"
)

# The user says that it is to last.
LASTING = (
    rf"{START}{TASK}(?::|.{{0,20}}{LIMIT})|{START}{LIMIT}.*{TASK}\W*$",
    r"(?:for|during|throughout) (?:the rest of (?:this|the)|(?:this|the) (?:whole|entire)) \w+,",
    rf"{START}(?:(?:this )?(?:goes|applies|holds) )?{ALL_PROJECTS}|{LIMIT}.* {ALL_PROJECTS}",
    r"\bfrom (?:now|here) on\b(?!,? it\b)|henceforth|\bfor future reference|note for the future",
    rf"{START}(?:going forward|moving forward|in (?:the )?future|next time|in general|globally,)"
    r"(?!,? (?:i(?! want)|it|this|we (?:might|may|can|could|will|want)|maybe)\b)",
    rf"{START}(?:as a (?:general )?rule|(?:(?:new|ground|house|general|my|our) )?rules?[:,])",
    r"\b(?:our|my|the) (?:convention|policy|preference|rule)(?: here)? is\b",
    rf"{START}(?:remember|(?:keep|bear) in mind)\b(?::|(?! i\b).*(?:{LIMIT}|\b{MODAL}|needs|when))",
    rf"\bi(?:'ve| have)? (?:already |just )?told you\b.*(?:{LIMIT}|\bto\b)|how many times",
    rf"{START}(?:always|never(?! ever)|never ever|{NOT} ever|only ever) {IDLE}[\w`]",
    rf"\b(?:we|you) {MODAL} (?:always|never) {IDLE}\w|\b(?:i|we) (?:always|never) want\b",
    r"\bwant you to (?:always|never)\b|under no circumstances|\byou(?:'re| are) not allowed to",
    r"(?:\w \S+, (?:always|ever)|(?:do it|that) (?:every|each) time)\W*$",
    rf"{START}(?:(?:whenever|every ?time|each time|any ?time) you|when(?:ever)? i say)\b",
    # In other languages, such a word before or right after the sentence's first verb.
    r"^(?!(?:es|das|ça|il|ich|je) )(?:ne )?(?:\w+ )?"
    r"(?:immer|nie(?:mals)?|ab jetzt|siempre|nunca|toujours|jamais|sempre)\b",
)
# It is general by its form, if it is about the craft and points at nothing in front of the user.
GENERAL = (
    rf"{START}(?:you )?(?:{NOT}|(?:must|should)(?: not|n'?t)) {IDLE}"
    rf"(?:{GUARDED} |\w+ (?!the |an? |more |but |and ))\S",
    rf"{START}(?:avoid \w|(?:stop|quit) \w+ing\b|(?:i )?prefer (?!the\b)|stick to)",
    rf"{START}no (?!need|idea|luck|changes?\b|i\b|we\b|the\b|it|just\b|errors?\b)(?:\S+ ){{1,3}}"
    rf"(?:in (?:our|my|any|all|{CRAFT_WORDS})|without|should|must|will be|allowed)",
    rf"\bwe (?:must not|(?:only|always|never) (?:do |{IDLE})(?!use the )|no longer use)",
    rf"\bwe {NOT} (?:use|do|commit|allow|support) (?!th)",
    r"\bwe(?: use|'re using| are using) \S+(?: \S+)?(?:,? not| here| instead| rather)",
    rf"{START}(?:only use|use [a-z`]\S*(?: \S+)?, (?:not|never)) (?!the )",
    r"^(?:no, |please )?use [a-z]\S* (?:instead of|rather than) [a-z]\S*$",
    rf"\b(?:i|we) {NOT} want (?:any\b|you to\b|to (?:use|see|build|support) (?!the |an? |my ))",
    rf"\b(?:every|each|all|any)(?: new)?(?: [\w-]+)? {CRAFT_WORDS}\w*(?: \w+)? (?:{MODAL}|needs)\b"
    r"(?! (?:pass|be \w+ing))",
    rf"^(?:new )?{CRAFT_WORDS}\w*(?: \w+)?(?<=s) (?:should|must)\b(?! (?:pass|be \w+ing))",
    rf"{START}(?!the |it |this |that |which )(?:\w+ ){{1,3}}{MODAL} (?:always|never) {IDLE}",
    rf"{START}(?:by default, (?!the|it)|^default to|when in doubt|(?:when|if) you\W\w+ unsure)",
    rf"{START}(?:when|before|after) (?:you|we) \w+ (?:an?|any)\b[^,]*, \w",
    rf"{START}(?:ask|check with)(?: me)? (?:first )?before\b|\bbefore \w+ing,? always\b",
    rf"{LIMIT}.* in (?:{THIS_PROJECT}|all (?!of|the)\w+)\W*$|\bwe\b.* in {THIS_PROJECT}",
    rf"^(?:in )?{THIS_PROJECT},? (?:we use|uses)\b",
    rf"{START}keep (?:(?:each|every|all) {CRAFT_WORDS}|your )|\w (?:before|after) (?:every|each) ",
    r"\b(?:before|when\w*) (?:(?:you|we) \w+|\w+ing) (?:an? |any )?[\w ]{0,25}?"
    r"(?:, (?:use|run|make sure|ensure|please)|,? (?:we|you) (?:should|must|need to|want to))\b",
    r"\b(?:use|using|keep)\b.* everywhere\b",
    rf"{START}(?:use|follow) (?:the )?[\w-]+ (?:spelling|conventions?|style guide)\b",
    rf"{START}{NOT} forget\b.*\bwhen",
)
OF_THE_MOMENT = re.compile(
    r"\b(?:this|these|those)\b(?! (?:repo\w*|project|codebase|app)\b)|\b(?:it|them|that)\W*(?:$|,)"
    r"|\b(?:yet|now|(?<!that )just|above|below|today)\b|\bthere\W*$"
    rf"|{NOT} \w+ anything(?: else)?(?:,|\W*$)|\bfirst\W*$|#\d|:\d"
    r"|\bat the moment|, (?:let me|i want|i'll|i will)\b"
    rf"|{NOT} (?:make|write|edit|change|modify) (?:any )?(?:code|changes|files|edits)\b(?! \w+ \w)"
)
HEDGED = re.compile(r"\?\W*$|\b(?:maybe|may be|perhaps|might|wonder\w*|not sure|what if|i think)\b")
# "Don't log in send_report" is about one function. A name in a path or in capitals is wider.
IDENTIFIER = re.compile(
    r"(?<![\w/.@-])(?:[a-z]+_[a-z_]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+){2,}|self\.\w+)\b(?![/.]\w)"
)
COMPLAINT = r"you (?:missed|forgot|keep)\b"
# Said once, it is an order. Said in several chats, it is a habit that the agent should learn.
INSISTING = re.compile(
    rf"{START}(?:ensure|make sure|{COMPLAINT}|{NOT}|(?:we|you) (?:should|must))\b"
)
RIDER = re.compile(r"(?:but|and) ")  # "go on, but don't add tests" only hedges an order
CODE = re.compile(r"`[^`]*`|\"[^\"]*\"")

CRAFT = re.compile(rf"\b{CRAFT_WORDS}")
LASTING_FORM = re.compile("|".join(LASTING))
GENERAL_FORM = re.compile("|".join(GENERAL))


@lru_cache(maxsize=1024)
def instructing_part(sentence: str) -> str:
    """From where the sentence takes a rule's form. Empty if it never does."""
    text = plain(sentence)
    if HEDGED.search(text):
        return ""
    if found := LASTING_FORM.search(text):
        return text[found.start() :]
    if not (found := GENERAL_FORM.search(text)) or is_of_the_moment(sentence):
        return ""
    before, words = text[: found.start()], text[found.start() :]
    is_rider = bool(before and RIDER.match(words)) or before.count(",") + words.startswith(",") > 1
    return words if is_about_craft(text) and not is_rider else ""


def is_about_craft(sentence: str) -> bool:
    return bool(CRAFT.search(sentence.lower()))


def is_of_the_moment(sentence: str) -> bool:
    text = plain(sentence)
    return bool(HEDGED.search(text) or OF_THE_MOMENT.search(text) or IDENTIFIER.search(sentence))


@lru_cache(maxsize=1024)
def insists(sentence: str) -> bool:
    text = plain(sentence)
    return bool(INSISTING.search(text)) and is_about_craft(sentence) and not HEDGED.search(text)


@lru_cache(maxsize=1024)
def complains(sentence: str) -> bool:
    return bool(re.search(COMPLAINT, plain(sentence)))


def plain(sentence: str) -> str:
    text = sentence.lower().replace("’", "'").replace("**", "")
    return CODE.sub("`x`", text)
