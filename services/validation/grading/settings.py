"""The operator's own tiers."""

import re
import unicodedata

from pydantic import Field, field_validator

from citewell._server.settings import EnvironmentSettings

from .address import site_key

_SEPARATOR = re.compile(r"""[\s,;、"'{}\ufeff]+""")
_TIER = re.compile(r" ?(?:=|:(?= ?(?:tier ?)?\d(?: |$))) ?(?:tier ?)?", re.IGNORECASE)


class GradingSettings(EnvironmentSettings):
    source_tiers: dict[str, int] = Field(
        default_factory=dict, description="Tiers by domain, such as wiki.corp.example=1,spam.example=4."
    )

    @field_validator("source_tiers", mode="before")
    @classmethod
    def _read(cls, value: str | dict[str, int]) -> dict[str, int]:
        entries = _entries(value) if isinstance(value, str) else [f"{site}={tier}" for site, tier in value.items()]
        tiers: dict[str, int] = {}
        for number, entry in enumerate(entries, 1):
            site, _, tier = entry.rpartition("=")
            if tier not in ("1", "2", "3", "4"):
                raise ValueError(f"entry {number} needs a tier from 1 to 4, as in wiki.corp.example=1")
            try:
                key = site_key(site)
            except ValueError:
                raise ValueError(f"entry {number} needs a domain, as in wiki.corp.example=1") from None
            if tiers.setdefault(key, int(tier)) != int(tier):
                raise ValueError(f"entry {number} gives a second tier to the domain of an earlier one")
        return tiers


def _entries(text: str) -> list[str]:
    """Each as "site=tier", whatever the separators, spaces and quotes. A JSON object reads the same way."""
    return _TIER.sub("=", _SEPARATOR.sub(" ", unicodedata.normalize("NFKC", text))).split()
