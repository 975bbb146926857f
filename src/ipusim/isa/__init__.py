"""The instruction table, and the encoding and decoding that follow from it."""

from ipusim.isa.table import (
    COISSUE_BIT,
    FORMS,
    TARGET_MASK,
    Category,
    Form,
    Instruction,
    Kind,
    Lane,
    Operand,
    Role,
    active_engines,
    decode,
    forms_of,
)

__all__ = [
    "COISSUE_BIT",
    "FORMS",
    "TARGET_MASK",
    "Category",
    "Form",
    "Instruction",
    "Kind",
    "Lane",
    "Operand",
    "Role",
    "active_engines",
    "decode",
    "forms_of",
]
