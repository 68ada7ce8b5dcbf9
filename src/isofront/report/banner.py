"""A study's banner at the top of a finished report."""

import re

from markupsafe import escape

# Users' text is escaped in the page, so it cannot hold these tags.
_TITLE = re.compile(r"<title>[^<]*</title>")
_TOP = re.compile(r'(<body class="isofront">\n)(<nav id="study">.*?</nav>)?', re.DOTALL)


def with_banner(page: str, name: str, banner: str) -> str:
    """The page with a case's name as its title, and with this banner in place of any earlier one."""
    page = _TITLE.sub(lambda _: f"<title>{escape(name)}: isofront report</title>", page, count=1)
    return _TOP.sub(lambda top: top[1] + banner.strip(), page, count=1)
