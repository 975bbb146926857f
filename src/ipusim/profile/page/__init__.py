"""A profile as one HTML page. The data goes in packed, and the script puts text only into text nodes."""

import base64
import gzip
import json
from pathlib import Path

import jinja2

from ipusim.profile.page.contents import contents
from ipusim.profile.sums import Sums


def render(profile: Sums) -> str:
    data = gzip.compress(json.dumps(contents(profile), separators=(",", ":")).encode(), 6, mtime=0)
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("page.html").render(data=base64.b64encode(data).decode())
