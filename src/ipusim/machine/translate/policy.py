"""The values of the option `translate`, which never changes bits or cycles."""

from typing import Literal

from ipusim.errors import GraphError

Policy = Literal["hot", "always", "never"]
Translate = bool | Policy

POLICIES: dict[Translate, Policy] = {
    True: "hot",
    False: "never",
    "hot": "hot",
    "always": "always",
    "never": "never",
}


def policy_of(translate: Translate) -> Policy:
    try:
        return POLICIES[translate]
    except (KeyError, TypeError):
        raise GraphError(f"translate must be one of {tuple(POLICIES)}, not {translate!r}") from None
