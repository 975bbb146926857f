"""The instruction table, and the encoding and decoding that follow from it."""

from ipusim.isa.table import COISSUE_BIT, FORMS, Form, Instruction, Operand, decode, forms_of

__all__ = ["COISSUE_BIT", "FORMS", "Form", "Instruction", "Operand", "decode", "forms_of"]
