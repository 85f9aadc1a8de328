"""Reads a figure with its unit, strictly: what could be read in two ways is not an amount."""

import re
from dataclasses import dataclass
from decimal import Decimal

from citewell._text.lexicons import either, table

SCALES = {word: int(power) for word, power in table("measures.scales").items()} | {"bn": 9}

_SIGN = r"(?:US|HK|[AC])?\$|[€£¥￥₹]|(?:USD|EUR|GBP|CNY|RMB|JPY) "
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,5}|0|[1-9]\d{0,17})(?:\.\d{1,9})?"
# All but the unit that follows. It has the groups minus, sign, number and scale.
FIGURE = rf"(?P<minus>[-−])?(?P<sign>{_SIGN})?(?P<number>{_NUMBER})(?: ?(?P<scale>{'|'.join(SCALES)})(?![a-z]))?"
_AMOUNT = re.compile(
    rf"\+?{FIGURE} ?(?P<unit>[%％]|°[CF]|(?:/|[^\W\d_]){{1,15}}[²³]?)?(?P<rate> (?:per|an?) [a-z]{{2,12}})?"
)
_NO_UNIT = re.compile(either("measures.no_unit"))


@dataclass(frozen=True)
class Amount:
    # With its scale applied.
    value: Decimal
    # Such as "$", "km" or "$ a month". Empty for a bare number.
    unit: str
    # Such as "million". May be empty.
    scale: str

    @property
    def kind(self) -> str:
        """The same for "1 day" and "7 days". Letter case counts: Mb is not MB."""
        return re.sub(r"(?<=[a-z]{3})s\b", "", self.unit)


def read_amount(text: str) -> Amount | None:
    """The amount that the whole text is. A range, a bound, an estimate or a version is none."""
    found = _AMOUNT.fullmatch(text.strip("` "))
    if not found or _NO_UNIT.fullmatch(found["unit"] or "-"):
        return None
    value = Decimal(found["number"].replace(",", "")).scaleb(SCALES.get(found["scale"], 0))
    unit = " ".join(f"{found['sign'] or ''} {found['unit'] or ''} {found['rate'] or ''}".replace("％", "%").split())
    return Amount(-value if found["minus"] else value, unit, found["scale"] or "")
