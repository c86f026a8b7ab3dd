"""A notice is something that the user should know about a run: a code, and the facts as fields.

`catalogue` has the sentence for each code, and `wording` fills it in for an audience.
"""

from __future__ import annotations

import logging
from typing import Any

from mcreg.notices.catalogue import PRIVATE_FIELDS
from mcreg.notices.wording import Audience, worded

NAMED_CELLS = 3  # A notice about single values names so many, and counts the rest.


class Notice:
    """The fields are JSON's values or NumPy's scalars. A list of clauses holds further notices."""

    def __init__(self, code: str, **fields: Any) -> None:
        self.code, self.fields = code, fields

    def to_json(self, private: bool = True) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, dict) and "code" in value:
                value = Notice(**value)
            if isinstance(value, Notice):
                return value.to_json(private)
            if isinstance(value, list):
                return list(map(plain, value))
            return value.item() if hasattr(value, "item") else value

        kept = self.fields.keys() - (set() if private else PRIVATE_FIELDS)
        return {"code": self.code} | {k: plain(v) for k, v in self.fields.items() if k in kept}

    def __repr__(self) -> str:
        return f"Notice({self.code!r}: {self.text(Audience.PYTHON)})"

    def without_ids(self) -> Notice:
        return Notice(**self.to_json(private=False))

    def text(self, audience: Audience = Audience.COMMAND_LINE) -> str:
        return worded(self.to_json(private=audience != Audience.REPORT), audience)

    @property
    def lists(self) -> dict[str, list[str]]:
        """The lists of names that its sentence may shorten, by their keys in run.json."""
        own = {self.code: self.fields["names"]} if "names" in self.fields else {}
        return self.fields.get("lists", own)


def notify(notice: Notice) -> None:
    """Log a notice that no result will hold. The command line shows its own spelling."""
    extra = {"for_command_line": f"Note: {notice.text()}"}
    logging.getLogger(__name__).warning("Note: %s", notice.text(Audience.PYTHON), extra=extra)
