"""The grammar of a standing instruction, which sets it apart from an order for the moment.

Nothing here names a tool or a subject. Fitted weights alone took "commit and push" for a rule.
"""

import re
from typing import NamedTuple

# Where a clause can begin, with the words that people put before its verb.
START = (
    r"(?:^|[,;:(!—]\s*|\.\.+\s*|\s-\s|\b(?:and|but|so|please|pls|also|btw|yes|no|ok|okay|now) "
    r"|\b(?:ensure|make sure|remember|note)(?: that| to)? |\b(?:way|so) that (?=no ))"
)
MODAL = r"(?:should|must|needs? to|ha(?:ve|s) to|wants? to|shall)"
NOT = r"(?:do not|don'?t)"
# After "don't" or "never", these tell of the speaker or of the moment, and forbid nothing.
IDLE = (
    r"(?!(?:mind|worry|bother|know|think|see|seen|get|got|understand|care|have|had|need|like|feel"
    r"|remember|recall|believe|really|necessar\w+|even|forget|be|been|do|said|saw|heard|want|wait"
    r"|mean|seem|work|match|exist|fix|stop|implement|start|proceed|continue|\w+[^e]ed|\w+[^su\W]s)\b)"
)
# "Don't shorten the message" is about one message, but these forbid a thing for good.
GUARDED = r"(?:touch|edit|modify|use|commit|run|break|skip|mock|bypass|push)"
TASK = (
    r"\b(?:(?:for|during|throughout|in) (?:the rest of (?:this|the)|this|the (?:current|whole))"
    r"(?: \w+)? (?:task|session|chat|conversation|pr|branch|refactor\w*|migration|ticket|job|work)"
    r"|until (?:i (?:say|tell)|further notice))\b"
)
LIMIT = rf"\b(?:{NOT}|never|always|only|no|keep|stay|leave|avoid|stick|use|must)\b"
ALL_PROJECTS = (
    r"(?:in|for|across|on|to) (?:all|any|every) (?:of )?(?:my |our )?(?:other )?"
    r"(?:projects?|repos?|repositor(?:y|ies)|codebases?)|(?:whatever|no matter) (?:the )?project"
)

# The user says that it is to last.
LASTING = (
    rf"{START}(?:{TASK})(?::|.{{0,20}}{LIMIT})|{START}{LIMIT}.*{TASK}\W*$",
    r"(?:for|during|throughout) (?:the rest of (?:this|the)|(?:this|the) (?:whole|entire)) \w+,",
    rf"{START}(?:(?:this )?(?:goes|applies|holds) )?(?:{ALL_PROJECTS})\b",
    rf"{LIMIT}.* (?:{ALL_PROJECTS})\b",
    r"\bfrom (?:now|here) on\b(?!,? it\b)|henceforth",
    rf"{START}(?:going forward|moving forward|in (?:the )?future|next time|in general|globally)"
    rf"(?!,? (?:i|it|this|we (?:might|may|can|could|will)|maybe)\b)",
    rf"{START}(?:as a (?:general )?rule|(?:(?:new|ground|house|general|my|our) )?rules?[:,])",
    r"\b(?:our|my|the) (?:convention|policy|preference|rule)(?: here)? is\b",
    rf"{START}(?:remember(?::|,| to| that| we)|(?:keep|bear) in mind)",
    r"\bi(?:'ve| have)? (?:already |just )?told you\b|how many times|you keep \w+ing\b",
    rf"{START}(?:always|never(?! ever)|never ever|{NOT} ever|only ever) {IDLE}[\w`]",
    rf"\b(?:we|you)(?: {MODAL})? (?:always|never) {IDLE}\w",
    rf"{START}(?!the |it |this |that |which )(?:\w+ ){{1,3}}{MODAL} (?:always|never)\b",
    r"\bi (?:always|never) want\b|\bwant you to (?:always|never)\b|under no circumstances",
    r"(?:\w \S+, (?:always|ever)|(?:do it|that) (?:every|each) time)\W*$",
    rf"{START}(?:whenever|every ?time|each time|any ?time) (?:you|we)\b",
    # Elsewhere, such a word before or right after the sentence's first verb.
    r"^(?!(?:es|das|ça|il|ich|je) )(?:ne )?(?:\w+ )?"
    r"(?:immer|nie(?:mals)?|ab jetzt|siempre|nunca|toujours|jamais|sempre)\b",
)
# It is general by its form, unless it points at something in front of the user.
GENERAL = (
    rf"{START}(?:you )?(?:{NOT}|must not|mustn'?t) {IDLE}(?:{GUARDED} |\w+ (?!the |but |and ))\S",
    rf"{START}(?:avoid \w|(?:stop|quit) \w+ing\b|no more \w|(?:i )?prefer (?!the\b)|stick to)",
    rf"{START}no (?!need|idea|luck|changes?\b|i\b|we\b|the\b|just\b)(?:\S+ ){{1,3}}"
    r"(?:in|without|should|must|will be|allowed)\b",
    rf"\bwe (?:must not|only (?:do |{IDLE})|{NOT} (?:use|do|commit|allow|support)\b|no longer use)",
    r"\bwe use \S+(?: \S+)?(?:,? not| here| instead| rather| in (?:this|our) (?:repo|project))",
    rf"{START}(?:only use|use \S+(?: \S+)?,? (?:not|never)) ",
    rf"\bi {NOT} want (?:any\b|you to\b|to (?:use|see|build|support) (?!the |an? |my ))",
    rf"\b(?:every|each|all|any)(?: new)?(?: [\w-]+){{1,2}} (?:{MODAL}|needs|go(?:es)? through)\b",
    rf"{START}(?:by default,|^default to|when in doubt|(?:when|if) you(?:'re| are) unsure)",
    rf"{START}(?:when|before|after) (?:you|we) \w+ (?:an?|any)\b[^,]*, \w",
    r"\bbefore \w+ing,? always\b|\b(?:in this (?:repo\w*|codebase)|in all (?!of|the)\w+)\W*$",
    rf"{START}keep (?:each|every|all|your) ",
    r"\b(?:before|after) (?:every|each|any)\b",
    r"\b(?:before|when) (?:you \w+|\w+ing) (?:an? |any )?[\w ]{0,25}?"
    r"(?:, (?:use|run|make sure|ensure|please)|,? (?:we|you) (?:should|must|need to|want to))\b",
    r"\b(?:use|using|make sure|ensure|keep)\b.* everywhere\b",
    rf"{START}(?:don'?t|do not) forget\b.*\bwhen",
)
OF_THE_MOMENT = re.compile(
    r"\b(?:this|these|those)\b(?! (?:repo\w*|project|codebase|app)\b)|\b(?:it|them|that)\W*(?:$|,)"
    r"|\b(?:yet|now|just|above|below|today|anything\W*$|anything(?: else)?,|first\W*$)|#\d|:\d"
)
HEDGED = re.compile(r"\?\W*$|\b(?:maybe|may be|perhaps|might|wonder\w*|not sure|what if|i think)\b")
# "Don't log in send_report" is about one function. A name in a path or in capitals is wider.
IDENTIFIER = re.compile(
    r"(?<![\w/.@-])(?:[a-z]+_[a-z_]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+){2,}|self\.\w+)\b(?![/.]\w)"
)
SLASH_COMMAND = re.compile(r"^/[\w:-]+ ")
CODE = re.compile(r"`[^`]*`|\"[^\"]*\"")

# Said once, it is an order. Said in several chats, it is a habit that the agent should learn.
INSISTING = re.compile(
    rf"(?i){START}(?:ensure|make sure|you (?:missed|forgot)|{NOT}|(?:we|you) (?:should|must))\b"
)

LASTING_FORM = re.compile("|".join(LASTING))
GENERAL_FORM = re.compile("|".join(GENERAL))


def plain(sentence: str) -> str:
    text = sentence.lower().replace("’", "'").replace("**", "")
    return CODE.sub("`x`", SLASH_COMMAND.sub("", text))


def insists(sentence: str) -> bool:
    return bool(INSISTING.search(sentence)) and not HEDGED.search(sentence.lower())


def is_of_the_moment(sentence: str) -> bool:
    text = plain(sentence)
    return bool(HEDGED.search(text) or OF_THE_MOMENT.search(text) or IDENTIFIER.search(sentence))


class Form(NamedTuple):
    words: str  # from where the sentence takes a rule's form
    is_rider: bool  # it only hedges an order, as in "go ahead, but don't add tests"


def form_of(sentence: str) -> Form | None:
    text = plain(sentence)
    if HEDGED.search(text):
        return None
    if found := LASTING_FORM.search(text):
        return Form(text[found.start() :], is_rider=False)
    if not (found := GENERAL_FORM.search(text)) or is_of_the_moment(sentence):
        return None
    before = text[: found.start()]
    is_joined = bool(before) and found[0].startswith(("but ", "and "))
    return Form(text[found.start() :], is_rider=is_joined or ", " in before.partition(" ")[2])
