"""The closed classes of words that the rules know, in English and Chinese."""

import re


def _numbered(groups: str) -> dict[str, int]:
    """Each spelling, with the number of its group. Commas part the groups."""
    return {word: number for number, group in enumerate(groups.split(","), 1) for word in group.split()}


MONTHS = _numbered(
    "January Jan, February Feb, March Mar, April Apr, May, June Jun, July Jul, August Aug, September Sep Sept,"
    "October Oct, November Nov, December Dec"
)
WEEKDAYS = _numbered("Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday")
ORDINALS = _numbered("first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth, eleventh, twelfth")

# Without a plural's "s". They count only after a figure.
UNITS = _numbered(
    """mm millimetre millimeter 毫米, cm centimetre centimeter 厘米, m metre meter 米, km kilometre kilometer
    公里 千米, inch inche 英寸, ft foot feet 英尺, yd yard, mi mile 英里, acre 英亩, ha hectare 公顷, 平方米, 平方公里
    平方千米, 亩, mcg µg μg microgram 微克, mg milligram 毫克, g gram 克, kg kilo kilogram 公斤 千克, ton tonne 吨,
    oz ounce, lb pound 磅 英镑, ml millilitre milliliter 毫升, l litre liter 升, gallon, ns nanosecond, µs
    μs microsecond, ms millisecond 毫秒, sec second 秒, min minute 分钟, h hr hour 小时, day 天 日, week 周,
    month 个月 月, year yr 年 岁, decade, century centurie 世纪, bit, byte 字节, kb kib kilobyte, mb mib
    megabyte, gb gib gigabyte, tb tib terabyte, kbp, mbp, gbp, hz hertz, khz, mhz, ghz, w watt 瓦, kw
    kilowatt 千瓦, mw megawatt 兆瓦, gw gigawatt, kwh, mwh, gwh, mph, kph, knot, °c ℃ celsiu 摄氏度, °f ℉
    fahrenheit 华氏度, dollar usd 美元, euro eur 欧元, yuan rmb 元, yen 日元, cent, am, pm, bc bce, ad ce"""
)
CURRENCIES = {"$": UNITS["dollar"], "€": UNITS["euro"], "£": UNITS["pound"]}

# Each pair of groups says opposite things.
OPPOSITES = _numbered(
    """increase increases increased increasing rise rises rose risen grow grew raise raises raised 增加 增长
    上升 提高 上涨, decrease decreases decreased decreasing fall falls fell fallen drop drops dropped
    decline declines declined reduce reduces reduced lowered lowers shrank 减少 下降 降低 下跌, more higher
    greater larger bigger above 高于 大于 多于 超过, less fewer lower smaller below 低于 小于 少于, most highest
    largest biggest maximum 最高 最大 最多, least lowest smallest minimum 最低 最小 最少, before earlier 之前 以前,
    after later 之后 以后, win wins won 获胜, lose loses lost 落败, faster, slower, longer longest 最长,
    shorter shortest 最短, older oldest, younger youngest, better best, worse worst, north northern
    北部, south southern 南部, east eastern 东部, west western 西部, enabled enables 启用, disabled disables
    禁用, allowed allows permitted 允许, forbidden forbids prohibited prohibits banned 禁止, accepted
    approved 批准, rejected 否决, succeeded 成功, failed 失败, true, false, legal, illegal, possible,
    impossible, safe, unsafe, required mandatory, optional, profit 盈利, loss 亏损, buy buys bought,
    sell sells sold, always, rarely seldom"""
)

# The forms that a stemmer cannot bring together.
_IRREGULAR = """become became, begin began begun, break broke broken, bring brought, build built, choose chose chosen,
    come came, eat ate eaten, find found, get got, give gave given, go went gone, hold held, keep kept, know knew known,
    lead led, leave left, make made, meet met, pay paid, run ran, say said, see saw seen, send sent, spend spent,
    take took taken, teach taught, tell told, think thought, write wrote written, beat beaten"""
BASE_FORMS = {form: forms.split()[0] for forms in _IRREGULAR.split(",") for form in forms.split()}

# Ways of saying no that are not a plain "not".
NEGATIVE = re.compile(
    r"\b(?:without|nor|non|fail\w*|refus\w+|lack\w*|den(?:y|ie[sd])|reject\w*|prevent\w*|avoid\w*|absen\w+|hardly|"
    r"barely|rarely|instead|rather|except|yet to|free|un(?!der|i[tvoq]|til)\w{4,}|\w{3,}less|impossible|illegal|"
    r"immutable|in(?:valid|correct|compatible|active|effective|eligible)|prohibit\w*|forbid\w*|ban(?:s|ned)?|false)\b"
    r"|[无非未否没]|禁止|拒绝|缺乏",
    re.IGNORECASE,
)
CONDITION = re.compile(
    r"(?<!even )(?<!as )\b(?:if|unless|only (?:when|after|while|for|in|with|on)|provided that|as long as|except|"
    r"assuming|on condition|subject to)\b|\bwhen(?:ever)?\b(?=[^,]{1,60}\b(?:is|are)\b)"
    r"|如果|假如|倘若|若(?!干)|除非|只有(?=.{1,40}才)|只要|仅当|仅在|一旦",
    re.IGNORECASE,
)
# A statement that has one of these may be putting the condition in its own words.
ANY_CONDITION = re.compile(
    r"\b(?:if|unless|only|when\w*|provided|as long as|except|assuming|subject to|in case|sometimes|may|can|some)\b"
    r"|如果|假如|若|除|只|仅|一旦|时|情况下|可能",
    re.IGNORECASE,
)
HEDGES = frozenset(
    {"may", "might", "allegedly", "reportedly", "possibly", "probably", "perhaps", "可能", "据称", "或许"}
)
# Words that join equals, which may change places.
JOINING = frozenset(
    ", and or nor is are was were with vs versus married met as well both 和 与 及 或 是 为 以 跟 同 者".split()  # noqa: SIM905
)
