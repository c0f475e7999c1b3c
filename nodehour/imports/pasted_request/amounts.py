"""The quantities and prices in a request. A number counts only beside the words that say what it is."""

import re
from collections.abc import Iterator

from nodehour.imports.pasted_request.mentions import AMOUNT, NUMBER, OTHER_EVENTS, PER, Mention, Request, numbers_in

_STAFF = r"(?:staff|employees|developers|engineers|seats|workers|colleagues|headcount|ftes?|students)"
_AT_ONCE = r"(?:concurrent|simultaneous|parallel)"
_PEOPLE = r"(?:users|people|sessions|chats|conversations)"
_ABOUT = r"(?:about |around |roughly |approx\.? |only |maybe |perhaps |up to |~)?"
_IS = rf"(?: ?[:=] ?| of | is ){_ABOUT}"
_IS_OR_SPACE = rf"(?: length)?(?:{_IS}| {_ABOUT})"
_UNDER = r":? (?:of |is )?(?:under|below|within|less than|at most|<=?|≤)? ?"
_WITHIN = r"(?<!start )(?<!starts )(?<!starting )(?<!begin )\b(?:in|within|under) (?:about |the next )?"
_PERIOD = rf"(?:{PER}(?:s|sec|second|min|minute|hour|day|week|mo|month|year)\b| (?:daily|monthly|annually|yearly))"
_FIRST_TOKEN = r"(?:ttft|(?:time to )?first token)"
_TOKENS = r"[ -]tokens?"
_TEXT = r"(?:text|tickets|transcripts|chat logs)"
_AT_MOST = r"(?:s? (?:max(?:imum)?|at most)| reservation)\b"
_SIZE = r"\d{1,4}(?:\.\d{1,2})?b"
_AFTER_A_SIZE = r"models?|llms?|dense|moe|chat|class|on|for|or|and|with|at|in|to|from|fp\d+|int\d|q?lora|better"
_NOT_A_SIZE = r"(?<!room )(?<!floor )(?<!suite )(?<!flat )(?<!gate )(?<!was )(?<!worth )(?<!revenue of )(?<!revenue )"
# The name, the pattern and a factor, in the order in which they are tried. No name takes words that would mislead.
_QUANTITIES: tuple[tuple[str, str, float], ...] = (
    ("user_tokens_per_s", rf"{AMOUNT} ?(?:(?:tokens|tok){PER}s(?:ec|econd)?|tps){PER}user", 1),
    ("", rf"{AMOUNT}(?: input| output)?{_TOKENS}(?: in| out)?{_PERIOD}", 1),
    ("prompt_tokens", rf"{AMOUNT}(?: (?:input|prompt) tokens|{_TOKENS} (?:prompts?|inputs?))", 1),
    ("prompt_tokens", rf"\b(?:prompts?|inputs?){_IS_OR_SPACE}{AMOUNT}{_TOKENS}", 1),
    ("output_tokens", rf"{AMOUNT}(?: output tokens|{_TOKENS} (?:outputs?|repl(?:y|ies)|answers?|responses?))", 1),
    ("output_tokens", rf"\b(?:outputs?|repl(?:y|ies)|answers?|responses?){_IS_OR_SPACE}{AMOUNT}{_TOKENS}", 1),
    ("prompt_tokens", rf"{AMOUNT} tokens in(?= ?[/,]| and )", 1),
    ("output_tokens", rf"{AMOUNT} tokens out\b(?! of)", 1),
    ("tokens", rf"{AMOUNT}(?: training)? tokens\b(?! (?:of )?(?:context|window))", 1),
    ("first_token_s", rf"{_FIRST_TOKEN}{_UNDER}{AMOUNT} ?ms\b", 0.001),
    ("first_token_s", rf"{_FIRST_TOKEN}{_UNDER}{AMOUNT} ?(?:s|secs?|seconds?)\b", 1),
    ("requests_per_s", rf"{AMOUNT} ?(?:[rq]ps|(?:requests|queries|req){PER}s(?:ec|econd)?)\b", 1),
    ("requests_per_s", rf"{AMOUNT} ?(?:rpm|(?:requests|queries|req){PER}min(?:ute)?)\b", 1 / 60),
    ("users", rf"{AMOUNT}\+? {_AT_ONCE}(?: {_PEOPLE}| requests| {_STAFF})?\b(?! (?:jobs|runs|gpus))", 1),
    ("users", rf"{AMOUNT} (?:{_PEOPLE}|{_STAFF}) (?:at once|at a time|at the same time|{_AT_ONCE}ly)", 1),
    ("users", rf"(?:{_AT_ONCE} {_PEOPLE}|concurrency){_IS}{AMOUNT}", 1),
    ("users", rf"\bconcurrency {AMOUNT}", 1),
    ("staff", rf"{AMOUNT}\+? {_STAFF}\b", 1),
    ("staff", rf"\b{_STAFF}{_IS}{AMOUNT}", 1),
    ("staff", rf"{AMOUNT}-person (?:\w+ )?(?:firm|company|business|organi[sz]ation|team)", 1),
    ("people", rf"{AMOUNT}\+? (?:users|people)\b", 1),
    ("text_gb", rf"{AMOUNT} ?gb of (?:\w+ )?{_TEXT}", 1),
    ("text_gb", rf"{AMOUNT} ?tb of (?:\w+ )?{_TEXT}", 1_000),
    ("epochs", rf"{AMOUNT} (?:epochs?|passes)\b", 1),
    ("weeks", rf"{_WITHIN}{AMOUNT} weeks?\b", 1),
    ("weeks", rf"{_WITHIN}{AMOUNT} days\b", 1 / 7),
    ("months", rf"{_WITHIN}{AMOUNT} months?\b", 1),
    ("weeks", rf"{AMOUNT}[ -]week{_AT_MOST}", 1),
    ("months", rf"{AMOUNT}[ -]month{_AT_MOST}", 1),
    ("weeks", rf"(?<=\|) for {AMOUNT} weeks?\b", 1),  # after a chip or a model, whose words are now bars
    ("gpus", rf"{AMOUNT} gpus\b(?! (?:each|per)\b)", 1),
    ("parameters", rf"{AMOUNT}[ -]param(?:eter)?s?\b", 1),
    ("parameters", rf"{_NOT_A_SIZE}(?<![\w.,$€£-])(?P<amount>{_SIZE})(?= (?:{_AFTER_A_SIZE})\b|[,.;:?!)]|\s*$|\n)", 1),
)
_COUNTS = ("users", "staff", "people", "gpus", "prompt_tokens", "output_tokens")
_HEADCOUNTS = ("users", "staff", "people")
# After a count of people, a second count that may be the one to size for.
_OTHER_HEADCOUNT = re.compile(
    r"[^.!?\n|]{0,40}?\b(?:of (?:whom|which)|(?:roll(?:ing)? out|grow(?:ing)?|scal(?:e|ing)|ris(?:e|ing))(?: up)? to"
    r"|pilot[a-z ]{0,15} (?:for|with|of)|start(?:ing)? with|only) "
    rf"{_ABOUT}{AMOUNT}(?!\d|[.,]\d| ?%)"
)
_LEAST = {"tokens": 1e6, "parameters": 1e6}  # fewer tokens are a context's length, not a run's
_OF_ONE_REQUEST = ("prompt_tokens", "output_tokens", "first_token_s", "user_tokens_per_s")
# What follows a figure that is a part of the whole, such as one site's.
_OF_A_PART = (
    r"/[a-z]| per | each\b| (?:at|in|for|on) (?:each|every)\b"
    r"|(?: (?:in|at) [a-z ]{1,20})?,? ?(?:\+|plus|and) \d[\d.,k]* (?:in|at|more)\b"
)
_WHO_OPERATE_IT = r" (?:who |will |would |to |can ){1,2}(?:run|manage|operate|maintain|administer|support|build)\b"
_A_LIMIT = re.compile(r"\b(?:max(?:imum)?\.?|up to|longest|at most)\b[^,;.]*$")
_NOT_AFTER = {
    "weeks": OTHER_EVENTS,
    "months": OTHER_EVENTS,
    "tokens": "pay|paying|api|context|window|month|monthly",
    "staff": "(?:teams|groups|sites|offices) of|each|iso|training for|data scientists?",
    "users": "each",
}
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP", "dollars": "USD", "euros": "EUR", "pounds": "GBP"}
_CODES = "usd|eur|gbp|chf|cad|aud|sgd|jpy|inr|aed"
_MONEY = (
    rf"(?<![\w.,])(?:(?P<sign>[$€£]|{_CODES}) ?(?P<amount>{NUMBER})"
    rf"|(?P<amount_first>{NUMBER}) ?(?P<sign_last>[$€£]|(?:{_CODES}|dollars|euros|pounds)\b))(?![\w]|[.,]\d| ?- ?\S?\d)"
)
_PRICES = (
    ("rate", rf"{_MONEY}{PER}gpu(?:[ /-]| per )(?:hour|hr|h)\b"),
    ("", rf"{_MONEY}{_PERIOD}|(?:monthly|annual|yearly) budget[a-z :]{{1,20}}{_MONEY.replace('?P<', '?P<periodic_')}"),
    ("budget", rf"\b(?:budget(?: is| of|:)?|can spend|grant of)(?: about| around| up to| roughly)? {_MONEY}"),
    ("budget", rf"\bwhat (?:does|would|will|can|could) {_MONEY} (?:buy|get)"),
    ("budget", rf"{_MONEY} (?:budget|to spend|capex|grant|available)"),
    ("", _MONEY),
)


def quantities(request: Request) -> Iterator[Mention]:
    for name, pattern, factor in _QUANTITIES:
        for match in request.take(pattern):
            if _is_another_figure(name, match, request):
                continue
            other = _OTHER_HEADCOUNT.match(request.unread, match.end()) if name in _HEADCOUNTS else None
            amounts = [each["amount"] for each in (match, other) if each and name]
            for number in (each for amount in amounts for each in numbers_in(amount, is_whole=name in _COUNTS)):
                if number <= 0 or number < _LEAST.get(name, 0) or (name in _COUNTS and number % 1):
                    continue
                value = round(number) if name in _COUNTS else round(number * factor, 4)
                # "500 users" may be all who have a login, or those who wait at one moment.
                readings = [("staff", value), ("users", value)] if name == "people" else [value]
                yield from (Mention(name, reading, match.start(), (other or match).end()) for reading in readings)


def _is_another_figure(name: str, match: re.Match[str], request: Request) -> bool:
    """Returns whether the words around a quantity show that it is not the input of that name."""
    if name in _NOT_AFTER and request.clause_has(match.start(), _NOT_AFTER[name]):
        return True
    if name in ("prompt_tokens", "output_tokens"):  # the inputs are means
        return bool(_A_LIMIT.search(request.whole[max(0, match.start() - 12) : match.start("amount")]))
    if name == "staff" and request.goes_on(match.end(), _WHO_OPERATE_IT):
        return True
    return name not in _OF_ONE_REQUEST and request.goes_on(match.end(), _OF_A_PART)


def prices(request: Request) -> Iterator[Mention]:
    """Yields each budget and price per GPU-hour, as its currency and amount."""
    for name, pattern in _PRICES:
        for match in request.take(pattern):
            if name and not request.goes_on(match.end(), _OF_A_PART):
                sign = match["sign"] or match["sign_last"]
                (amount,) = numbers_in(match["amount"] or match["amount_first"], is_whole=name == "budget")
                if amount:
                    yield Mention(name, (_CURRENCIES.get(sign, sign.upper()), amount), *match.span())
