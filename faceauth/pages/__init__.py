"""Self-contained HTML pages. Every value is escaped."""

from collections.abc import Mapping
from typing import Any

import jinja2

_pages = jinja2.Environment(
    loader=jinja2.PackageLoader("faceauth", "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_pages.filters["moment"] = lambda text: f"{text[:10]} {text[11:16]}" if text else "none"
_pages.filters["words"] = lambda text: str(text).replace("_", " ")


def render(page: str, **values: Any) -> str:
    return _pages.get_template(f"{page}.html").render(**values)


def export_page(export: Mapping[str, Any]) -> str:
    """What `FaceAuth.export` returns, as a page that the person can read."""
    return render("export", **export)
