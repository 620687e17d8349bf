"""An abstract as one line of plain text."""

import html
import re

_INLINE = "i|b|u|em|strong|italic|bold|sub|inf|span|sc|small|a|underline"
_MATH = "math|semantics|mrow|mi|mo|mn|mtext|mspace|mstyle|msub|msup"
_BLOCK = "p|br|div|h[1-6]|title|sec|li|ul|ol|abstract|abstracttext"
# Only known tags, with quoted attributes: "P<0.05 in those aged >60" is not one.
_TAG = re.compile(
    rf"<(?P<end>/)?(?:[a-z]{{3,4}}:)?(?:(?P<raised>sup)|(?P<block>{_BLOCK})|{_INLINE}|{_MATH})"
    r'(?:\s[\w:-]{1,30}="[^"<>]{0,300}"){0,8}\s?/?>',
    re.IGNORECASE,
)
# MathML's second copy of a formula.
_ANNOTATION = re.compile(r"<((?:\w{3,4}:)?annotation)\b[^<>]{0,100}>.{0,600}?</\1>", re.DOTALL)
_TEX = re.compile(r"\$\$[^$]{1,300}\$\$")
_NOT_A_DIGIT = re.compile("[^0-9]")
_ENTITY = re.compile(r"&(?:amp;)?(#?\w{1,10};?)")
_RAISED = re.compile("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_INVISIBLE = re.compile("[\0\u00ad\u200b-\u200f\u2060-\u2063\ufeff]")


def plain_text(text: str) -> str:
    """Return a text without markup, with single spaces, and with `^` before each superscript."""
    text = _TAG.sub(_in_place_of_tag, _ANNOTATION.sub("", _ENTITY.sub(_character, text)))
    if not text.isascii():
        text = _RAISED.sub(lambda raised: "^" + raised[0].translate(_LOWERED), text)
        text = _INVISIBLE.sub("", text)
    return " ".join(_TEX.sub(_unless_a_copy, text).split())


def _unless_a_copy(tex: re.Match[str]) -> str:
    """Drop the TeX that follows a formula whose MathML was flattened, as in `p<.05 $$ p<.05 $$`."""
    before = tex.string[max(tex.start() - 2 * len(tex[0]), 0) : tex.start()].rpartition("$$")[2]
    digits = _NOT_A_DIGIT.sub("", tex[0])
    is_copy = digits and before.rstrip(" )").endswith(digits[-1])
    return "" if is_copy and _NOT_A_DIGIT.sub("", before).endswith(digits) else tex[0]


def _character(entity: re.Match[str]) -> str:
    return html.unescape("&" + entity[1])


def _in_place_of_tag(tag: re.Match[str]) -> str:
    if tag["raised"] and not tag["end"]:
        return "^"
    return " " if tag["block"] else ""
