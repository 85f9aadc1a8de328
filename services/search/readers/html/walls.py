"""Tells a page that stands in for its text from one that is merely short."""

import re

from citewell._text.file_errors import UnreadableFile

from .tree import Element, select, text_of

# Above these lengths of main text, a page has something to say whatever else it asks for.
_SHELL, _TEASER = 300, 1200
_NEEDS_SCRIPTS = re.compile(
    r"(?:enable|activate|turn on|requires?|need) javascript"
    r"|javascript (?:is |must be )(?:required|disabled|enabled|not)"
    r"|without javascript|(?:启用|开启|打开) ?javascript",
    re.IGNORECASE,
)
_PAYWALL = re.compile(
    r"(?:subscribe|sign in|log in|sign up|register)(?: now| today)? to (?:continue|keep) reading"
    r"|(?:subscribe|sign in|log in)(?: now| today)? to (?:read|unlock)|already a subscriber"
    r"|(?:article|story|content|post) is (?:only |reserved |exclusively )?(?:available )?(?:for|to) (?:paid |paying )?"
    r"(?:subscribers|members)|(?:订阅|付费|登录)后(?:可|即可)?(?:继续)?(?:阅读|查看全文)",
    re.IGNORECASE,
)
_CHALLENGE = re.compile(
    r"(?:verify|verifying|confirm) (?:that )?you(?: are|'re) (?:a )?(?:human|not a robot)|checking your browser"
    r"|are you a robot|unusual traffic from your|^just a moment\.\.\.|人机验证|完成安全验证",
    re.IGNORECASE,
)
_SIGN_IN = re.compile(
    r"\b(?:sign|log)[ -]?(?:in|on)\b|登[录錄入]|anmeld|connexion|iniciar sesión|ログイン", re.IGNORECASE
)
_PASSWORD = "//input[translate(@type, 'PASWORD', 'pasword')='password']"
_USER_NAME = "//input[@type='email' or contains(@autocomplete, 'username')]"
_NOT_AT_THE_EDGE = "[not(ancestor::nav | ancestor::header | ancestor::aside | ancestor::footer | ancestor::dialog)]"


def refuse_walls(root: Element, title: str, main_text: str, *, marked_as_paid: bool) -> None:
    if len(main_text) > _TEASER:
        return
    shown = " ".join(text_of(element) for element in select(root, "//p | //h1 | //h2 | //h3"))[:50_000]
    if marked_as_paid or _PAYWALL.search(f"{main_text} {shown}"):
        raise UnreadableFile("the page is behind a paywall or a login", reason="PAGE_PAYWALLED")
    if _is_sign_in_form(root, title, is_short=len(main_text) <= _SHELL):
        raise UnreadableFile("the site needs a login, and shows only a sign-in form", reason="PAGE_NEEDS_LOGIN")
    if len(main_text) > _SHELL:
        return
    if _CHALLENGE.search(f"{title} {main_text}"):
        raise UnreadableFile("the site asks for proof that a person is reading", reason="PAGE_BLOCKED")
    has_prose = re.search(r"\w\w[.!?。](?!\.)|.{80}", main_text)
    is_shell = not has_prose and select(root, "//script") and not select(root, "(//a[@href])[10]")
    notices = "" if has_prose else " ".join(map(text_of, root.iter("noscript")))
    if is_shell or _NEEDS_SCRIPTS.search(f"{main_text} {notices}"):
        raise UnreadableFile("the page shows its text only with JavaScript", reason="PAGE_NEEDS_JAVASCRIPT")


def _is_sign_in_form(root: Element, title: str, *, is_short: bool) -> bool:
    """Many open pages have a login box at their edge, and some sites ask for the name before the password."""
    says_so = bool(_SIGN_IN.search(" ".join([title, *map(text_of, select(root, "(//h1)[1]"))])))
    if select(root, _PASSWORD + _NOT_AT_THE_EDGE):
        return says_so or (is_short and not select(root, "(//a[@href])[10]"))
    return says_so and is_short and bool(select(root, _USER_NAME + _NOT_AT_THE_EDGE))
