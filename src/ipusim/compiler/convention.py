"""Where the IPU's calling convention differs from the stand-in target's, in the text of LLVM IR."""

import itertools
import re

from ipusim.compiler.metadata import unquote

_NAME = r'(?:[-\w$.]+|"[^"]*")'
_DEFINITION = re.compile(rf"^(define [^@\n]*@({_NAME})\(.*)\n((?:.*\n)*?)\}}", re.MULTILINE)
_CALLEE = re.compile(rf"^ .*?\bcall [^@\n]*@({_NAME})\((.*)", re.MULTILINE)

# The vectors that fill four registers.
_VECTOR = r"<(?:8 x (?:half|i16)|[34] x (?:float|i32)|2 x (?:double|i64))>"
_NESTED = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_HIDDEN_POINTER = re.compile(
    rf"(?P<head>.*?)\bvoid (?:\(ptr(?:, )?(?P<signature>[^()]*)\) )?(?P<callee>[@%]{_NAME}|\w+ {_NESTED})\("
    rf"ptr (?:\w+ )*sret\((?P<type>{_VECTOR})\)(?P<pointer>(?:[^,()\"]|\"[^\"]*\"|{_NESTED})*)"
    r"(?:, )?(?P<tail>.*)"
)
_OPERAND = re.compile(rf" ([@%]{_NAME}|(?:getelementptr|inttoptr) .*)$")
_WIDE = re.compile(r"\b(?:i64|double|byval)\b|<\d+ x ")


def return_vectors_in_registers(ir: str) -> str:
    """The stand-in returns a 128-bit vector through a hidden pointer. Make it the function's own result."""
    if "sret(<" not in ir:
        return ir
    numbers = itertools.count()
    lines: list[str] = []
    returned = ""  # The operand of a load of the present function's result.
    prologue: list[str] = []
    for line in ir.split("\n"):
        if prologue:
            lines += prologue if line.startswith(" ") else [line, prologue[1]]
            prologue = []
            if not line.startswith(" "):
                continue
        if line.startswith("define "):
            returned = ""
        if "sret(<" in line and (match := _HIDDEN_POINTER.fullmatch(line)):
            type = match["type"]
            operand = _OPERAND.search(match["pointer"])
            signature = f"({match['signature']}) " if match["signature"] else ""
            direct = f"{match['head']}{type} {signature}{match['callee']}({match['tail']}"
            if not operand:
                lines.append(direct)
            elif line.startswith("define "):
                # An entry block with no label is numbered after the parameters, one of which now goes.
                entry = len(re.findall(r" %\d+[,)]", line))
                prologue = [f"{entry}:", f"  {operand[1]} = alloca {type}, align 8"]
                returned = f"{type}, ptr {operand[1]}, align 8"
                lines.append(direct)
            else:
                result = f"%result.{next(numbers)}.vector"
                lines.append(f"  {result} = {direct.lstrip()}")
                lines.append(f"  store {type} {result}, ptr {operand[1]}, align 8{_location(line)}")
        elif returned and line.startswith("  ret void"):
            result = f"%result.{next(numbers)}.vector"
            lines.append(f"  {result} = load {returned}{_location(line)}")
            lines.append(f"  ret {returned.partition(',')[0]} {result}{_location(line)}")
        else:
            lines.append(line)
    return "\n".join(lines)


def _location(line: str) -> str:
    match = re.search(r", !dbg !\d+", line)
    return match[0] if match else ""


def changed_functions(ir: str) -> set[str]:
    """The functions that `ir` defines or calls in a way that objects of format 1 do not follow."""
    names = set(re.findall(rf"@({_NAME})\(ptr (?:\w+ )*sret\({_VECTOR}\)", ir))
    if "...)" in ir or "printf(" in ir or "ipusim.unpadded" in ir:
        variadic_calls = re.findall(rf"\.\.\.\) @({_NAME})\((.*)", ir)
        names |= {name for name, arguments in variadic_calls if _WIDE.search(arguments)}
        names |= _users_of_argument_lists(ir)
    return {unquote(name) if name.startswith('"') else name for name in names}


def _users_of_argument_lists(ir: str) -> set[str]:
    """Functions that may take a wide value from a `va_list` that their caller laid out."""
    mark = re.search(rf'^(@{_NAME}) = .* c"ipusim.unpadded', ir, re.MULTILINE)
    users = set()
    variadic = set()
    receivers = set()
    callees: dict[str, set[str]] = {}
    for head, name, body in _DEFINITION.findall(ir):
        calls = _CALLEE.findall(body)
        callees[name] = {callee for callee, _ in calls}
        if mark and f"ptr {mark[1]}," in body.replace("nonnull ", ""):
            users.add(name)
        if "...)" in head:
            variadic.add(name)
            if _WIDE.search(head):
                users.add(name)
        for cursor in re.findall(rf"@llvm\.va_start\S*\(ptr (?:\w+ )*(%{_NAME})\)", body):
            lists = {cursor, *re.findall(rf"(%{_NAME}) = load ptr, ptr {re.escape(cursor)},", body)}
            receivers |= {callee for callee, rest in calls if lists & set(re.findall(f"%{_NAME}", rest))}
    users |= {name for name in receivers if name not in callees and not name.startswith("llvm.")}
    users |= set(re.findall(r"^declare [^@\n]*@(v(?:f|s|sn)?printf)\(", ir, re.MULTILINE))
    # A variadic function reads its own list, so the need stops there.
    while more := {name for name, called in callees.items() if (called & users) - variadic} - users:
        users |= more
    return users
