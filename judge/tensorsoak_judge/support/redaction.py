"""URLs that are fit to show."""

import re

_USER = re.compile(r"(?<=://)[^/\s]*@")
_SECRET = re.compile(r"([?&][\w.-]*(?:token|key|secret|pass|pwd|auth|sig)[\w.-]*=)[^&#\s]*", re.I)


def without_credentials(text: str) -> str:
    return _SECRET.sub(r"\1REDACTED", _USER.sub("", text)) if "://" in text else text
