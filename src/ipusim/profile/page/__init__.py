"""A profile as one HTML page. The data goes in packed, and the script puts text only into text nodes."""

import base64
from pathlib import Path

import jinja2

from ipusim.arch import memory
from ipusim.profile import storage
from ipusim.profile.advice import advise
from ipusim.profile.summary import headline
from ipusim.profile.sums import Sums


def render(profile: Sums) -> str:
    data = storage.pack(
        profile.recording,
        headline=headline(profile),
        advice=advise(profile),
        tiles=profile.tiles,
        bytesNeeded=profile.bytes_needed,
        memory={
            "base": memory.BASE,
            "interleaved": memory.INTERLEAVED_BASE,
            "end": memory.END,
            "bank": memory.BANK_SIZE,
        },
    )
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("page.html").render(data=base64.b64encode(data).decode())
