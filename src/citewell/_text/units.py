"""Units of measure: how they are spelled, and which of them convert exactly."""

import re
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Unit:
    symbol: str
    # What it measures. Months and days are both times.
    kind: str
    # Only units with the same base convert. A month is no fixed number of days.
    base: str
    size: Fraction

    def factor_to(self, other: "Unit") -> Fraction | None:
        if self.base == other.base or _SIGNS.get(other.symbol) == self.symbol:
            return self.size / other.size
        return Fraction(1) if _SIGNS.get(self.symbol) == other.symbol else None


# For each kind, a line for each base: its units, as "size symbol, other spellings". "(s)" allows a plural.
# GB, MB and KB do not convert, because some writers mean 1,000 and others 1,024; nor do tons and gallons.
_TABLE = {
    "time": (
        "1e-9 ns, nanosecond(s), 纳秒; 1e-6 µs, μs, microsecond(s), 微秒;"
        "1e-3 ms, msec(s), millis, millisecond(s), 毫秒;"
        "1 seconds, second, sec(s), s, 秒钟, 秒; 60 minutes, minute, min(s), 分钟;"
        "3600 hours, hour, hr(s), h, 小时, 个小时;"
        "86400 days, day, calendar day(s), 天, 日, 个自然日, 自然日; 604800 weeks, week, wk(s), 周, 星期, 个星期",
        "1 months, month, mo(s), calendar month(s), 个月, 月; 3 quarters, quarter, 个季度, 季度;"
        "12 years, year, yr(s), annum, 年, 岁",
        "1 working days, working day, business day(s), workday(s), 个工作日, 工作日",
        "1 working hours, working hour, business hour(s)",
    ),
    "length": (
        "1e-9 nm, nanometre(s), nanometer(s), 纳米; 1e-3 mm, millimetre(s), millimeter(s), 毫米;"
        "1e-2 cm, centimetre(s), centimeter(s), 厘米; 1 m, metre(s), meter(s), 米, 公尺;"
        "1e3 km, kilometre(s), kilometer(s), 公里, 千米; 0.0254 inches, inch, 英寸; 0.3048 ft, foot, feet, 英尺;"
        "0.9144 yards, yard, yd; 1609.344 miles, mile, mi, 英里; 1852 nautical miles, nautical mile, 海里",
    ),
    "area": (
        "1 m², m2, sqm, sq m, square metre(s), square meter(s), 平方米; 1e4 hectares, hectare, ha, 公顷;"
        "1e6 km², km2, sq km, square kilometre(s), square kilometer(s), 平方公里, 平方千米;"
        "0.09290304 sq ft, sqft, ft², square foot, square feet; 4046.8564224 acres, acre, 英亩;"
        "2589988.110336 sq mi, square mile(s)",
    ),
    "volume": (
        "1e-3 ml, millilitre(s), milliliter(s), 毫升; 1 litres, litre, liter(s), L, l, 升;"
        "1e3 m³, m3, cubic metre(s), cubic meter(s), 立方米",
        "1 gallons, gallon",
    ),
    "mass": (
        "1e-6 µg, μg, mcg, microgram(s), 微克; 1e-3 mg, milligram(s), 毫克; 1 g, gram(s), 克;"
        "1e3 kg, kilogram(s), kilo(s), 公斤, 千克; 1e6 tonnes, tonne, metric ton(s), t, 吨;"
        "453.59237 lb, lbs, 磅; 28.349523125 oz, ounce(s)",
        "1 tons, ton",
        # Of weight or of money.
        "1 pounds, pound",
    ),
    "speed": ("1 km/h, kmh, kph; 1.609344 mph", "1 knots, knot"),
    "data": (
        "1 bytes, byte, 字节; 1024 KiB; 1048576 MiB; 1073741824 GiB; 1099511627776 TiB",
        *("1 KB, kilobyte(s)", "1 MB, megabyte(s)", "1 GB, gigabyte(s)", "1 TB, terabyte(s)", "1 PB, petabyte(s)"),
        "1 bits, bit; 1e3 kbit, kilobit(s); 1e6 Mbit, Mb, megabit(s); 1e9 Gbit, Gb, gigabit(s)",
    ),
    "data rate": ("1e3 kbps, kbit/s; 1e6 Mbps, Mbit/s; 1e9 Gbps, Gbit/s",),
    "frequency": ("1 Hz, hertz, 赫兹; 1e3 kHz; 1e6 MHz; 1e9 GHz",),
    "power": ("1e-3 mW; 1 W, watt(s), 瓦; 1e3 kW, kilowatt(s), 千瓦; 1e6 MW, megawatt(s), 兆瓦; 1e9 GW, gigawatt(s)",),
    "energy": ("1 Wh; 1e3 kWh, 千瓦时; 1e6 MWh; 1e9 GWh; 1e12 TWh",),
    "voltage": ("1 V, volt(s), 伏; 1e3 kV, 千伏",),
    "pressure": ("1 Pa; 1e3 kPa; 1e6 MPa; 1e5 bar", "1 psi"),
    "temperature": ("1 °C, ℃, celsius, degrees celsius, 摄氏度", "1 °F, ℉, fahrenheit, degrees fahrenheit, 华氏度"),
    "share": ("1 %, ％, percent, per cent, pct", "1 percentage points, percentage point, 个百分点; 0.01 basis points"),
    "money": (
        *("1 $, dollar(s)", "1 ¥, ￥", "1 cents, cent"),
        *("1 USD, US$, US dollar(s), 美元", "1 EUR, €, euro(s), 欧元", "1 GBP, £, pounds sterling, 英镑"),
        *("1 CNY, RMB, yuan, 元, 人民币, 元人民币", "1 JPY, yen, 日元", "1 HKD, HK$, 港元, 港币", "1 INR, ₹"),
        *("1 CAD, C$, CA$, Canadian dollar(s)", "1 AUD, A$, AU$, Australian dollar(s)", "1 CHF, Swiss franc(s)"),
        *(f"1 {code}" for code in ("SEK", "NOK", "DKK", "PLN", "CZK", "BRL", "MXN", "KRW", "SGD", "NZD", "ZAR")),
    ),
}
# The currency that a bare sign is taken for. "¥" stands for two, so it is taken for neither.
_SIGNS = {"USD": "$"}


def _read_table() -> dict[str, Unit]:
    units = {}
    for kind, lines in _TABLE.items():
        for line in lines:
            for entry in line.split(";"):
                size, _, listed = entry.strip().partition(" ")
                spellings = listed.split(", ")
                unit = Unit(spellings[0], kind, line, Fraction(size))
                for spelling in spellings:
                    units[spelling.replace("(s)", "")] = units[spelling.replace("(s)", "s")] = unit
    return units


_SPELLED = _read_table()
# One letter keeps its case: "5M" is not five metres. Where two spellings differ only in case, the larger unit's wins.
_FOLDED = {spelling.lower(): unit for spelling, unit in _SPELLED.items() if len(spelling) > 1}
_FOLDED |= {spelling.lower(): _SPELLED[spelling] for spelling in ("MB", "GB", "MW")}


def _pattern(spellings: list[str]) -> str:
    ordered = sorted(spellings, key=len, reverse=True)
    latin = [each for each in ordered if re.search("[A-Za-z0-9]$", each)]
    words = "|".join(re.escape(each).replace(r"\ ", "[ _-]") for each in latin if len(each) > 1)
    letters = "".join(f"|{each}" for each in latin if len(each) == 1)
    others = "|".join(re.escape(each) for each in ordered if each not in latin)
    return f"(?:(?:(?i:{words}){letters})(?![A-Za-z0-9²³$])|{others})"


ANY_UNIT = _pattern(list(_SPELLED))
ANY_CURRENCY = _pattern([spelling for spelling, unit in _SPELLED.items() if unit.kind == "money"])


def unit_spelled(spelling: str) -> Unit | None:
    spelling = re.sub("[_-]", " ", spelling)
    return _SPELLED.get(spelling) or _FOLDED.get(spelling.lower())
