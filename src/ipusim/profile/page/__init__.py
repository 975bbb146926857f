"""A profile as one HTML page. The data goes in packed, and the script puts text only into text nodes."""

import base64
from pathlib import Path

import jinja2

from ipusim.arch import memory
from ipusim.profile import storage
from ipusim.profile.model import Profile
from ipusim.profile.summary import headline


def render(profile: Profile) -> str:
    data = storage.pack(
        profile.recording,
        headline=headline(profile),
        advice=profile.advice,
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
