"""HTML pages, in which users' text stays text."""

from pathlib import Path
from typing import Any


def render_page(template: Path, /, **values: Any) -> bytes:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(template.read_text("utf-8")).render(values).encode()
