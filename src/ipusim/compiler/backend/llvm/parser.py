"""A recursive-descent parser for one line of IR."""

import re
from collections.abc import Callable

from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm import constrained, types
from ipusim.compiler.backend.llvm.literals import float_bits, name_of, string, unescape
from ipusim.compiler.backend.llvm.model import Extension, Instruction, Scopes, Storage, Value, Variable
from ipusim.compiler.backend.llvm.types import BOOL, VOID, WORD, Type

_TOKEN = re.compile(r'[c%@$!]?"[^"]*"|[%@!#]?[-\w.$+]+|;.*|\S')
_SCALARS = {
    **{"ptr": WORD, "half": types.HALF, "float": types.FLOAT, "double": types.DOUBLE},
    **{"void": VOID, "label": VOID, "metadata": VOID, "opaque": VOID},
    **{f"i{bits}": types.integer(bits) for bits in (1, 8, 16, 32, 64)},
}
_EXTENSIONS: dict[str, Extension] = {"signext": "signext", "zeroext": "zeroext"}
_FOREIGN_TYPES = {"bfloat", "fp128", "x86_fp80", "ppc_fp128", "token"}
_ZEROS = {"null", "zeroinitializer", "undef", "poison", "none"}
_BINARY = {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
_PAIRED = _BINARY | {"fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"}
_CASTS = {"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "bitcast"}
_CASTS |= {"ptrtoint", "ptrtoaddr", "inttoptr", "addrspacecast"}
_EXPRESSIONS = _CASTS | _BINARY | {"getelementptr"}
_VALUE_WORDS = _ZEROS | _EXPRESSIONS | {"true", "false", "splat", "blockaddress", "dso_local_equivalent"}


class Parser:
    def __init__(self, line: str, named_type: Callable[[str], Type]) -> None:
        self.tokens: list[str] = _TOKEN.findall(line)
        if self.tokens and self.tokens[-1][0] == ";":
            self.tokens.pop()
        self.tokens += ["\n", "\n"]
        self.position = 0
        self.named_type = named_type

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        token = self.tokens[self.position]
        self.position += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.tokens[self.position] == token
        if found:
            self.position += 1
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise Unsupported(f"cannot read the LLVM IR: expected {token!r}, found {self.peek()!r}")

    def after(self, keyword: str) -> str | None:
        """The token that follows a keyword somewhere in the rest of the line."""
        rest = self.tokens[self.position :]
        return rest[rest.index(keyword) + 1] if keyword in rest else None

    def skip_parentheses(self) -> None:
        depth = int(self.accept("("))
        while depth:
            token = self.take()
            if token == "(":
                depth += 1
            elif token == ")":
                depth -= 1

    def keywords(self) -> tuple[str, ...]:
        """Flags and attributes, up to the next type."""
        words = []
        while not self._at_type() and self.peek() not in ("(", "\n"):
            words.append(self.take())
            if self.peek() == "(" and words[-1] not in ("inbounds", "nuw", "nusw"):
                self.skip_parentheses()
        return tuple(words)

    def _at_type(self) -> bool:
        token = self.peek()
        return token in _SCALARS or token[0] in "%[{<" or token in _FOREIGN_TYPES or _is_integer(token)

    def type(self) -> Type:
        token = self.take()
        if scalar := _SCALARS.get(token):
            if self.accept("addrspace"):
                self.skip_parentheses()
            return scalar
        if token[0] == "%":
            return self.named_type(token)
        if token == "{" or (token == "<" and self.accept("{")):
            members = []
            while not self.accept("}"):
                members.append(self.type())
                self.accept(",")
            return types.struct(tuple(members), token == "<" and self.accept(">"))
        if token in "[<":
            count = int(self.take())
            self.expect("x")
            element = self.type()
            self.take()
            return types.array(count, element) if token == "[" else types.vector(count, element)
        if _is_integer(token):
            return types.integer(int(token[1:]))
        raise Unsupported(f"the type {token} is not supported")

    def typed_value(self) -> Value:
        return self.value(self.type())

    def _values_until(self, closer: str) -> list[Value]:
        values = []
        while not self.accept(closer):
            values.append(self.typed_value())
            self.accept(",")
        return values

    def value(self, type: Type) -> Value:
        token = self.take()
        first = token[0]
        if first in "%@":
            return Value(type, "local" if first == "%" else "global", name_of(token))
        if token in _ZEROS or token == "false":
            return Value(type, "zero", undefined=token == "undef")
        if token == "true":
            return Value(type, "number", number=1)
        if first in "-0123456789" or token.startswith("f0x"):
            bits = float_bits(token, type) if type.kind == "float" else int(token) % (1 << type.bits)
            return Value(type, "number", number=bits)
        if token.startswith('c"'):
            return Value(type, "bytes", data=unescape(token))
        if token == "<" and self.accept("{"):
            members = self._values_until("}")
            self.expect(">")
            return Value(type, "members", members=members)
        if token in "[{<":
            return Value(type, "members", members=self._values_until({"[": "]", "{": "}", "<": ">"}[token]))
        if token == "dso_local_equivalent":
            return self.value(type)
        if token == "splat":
            self.expect("(")
            return Value(type, "members", members=self._values_until(")") * type.count)
        if token == "blockaddress":
            _, function, _, label, _ = (self.take() for _ in range(5))
            return Value(type, "label", label=(name_of(function), name_of(label)))
        if token in _EXPRESSIONS:
            return Value(type, "expression", expression=self._expression(token, type))
        raise Unsupported(f"the constant {token!r} is not supported")

    def _expression(self, opcode: str, type: Type) -> Instruction:
        self.keywords()
        self.expect("(")
        if opcode in _CASTS:
            expression = self._cast(opcode)
            self.expect(")")
            return expression
        subject = None
        if opcode == "getelementptr":
            subject = self.type()
            self.expect(",")
        return Instruction(opcode, type, self._values_until(")"), subject=subject)

    def _cast(self, opcode: str) -> Instruction:
        flags = self.keywords()
        operand = self.typed_value()
        self.expect("to")
        return Instruction(opcode, self.type(), [operand], flags=flags)

    def arguments(self) -> tuple[list[Value], bool]:
        """A parenthesised list of arguments or parameters, and whether it ends in an ellipsis."""
        self.expect("(")
        values = []
        variadic = False
        while not self.accept(")"):
            if self.accept("..."):
                variadic = True
            elif self.accept("metadata"):
                while self.peek() not in (",", ")"):
                    self.take()
                    self.skip_parentheses()
            else:
                values.append(self._argument())
            self.accept(",")
        return values, variadic

    def _argument(self) -> Value:
        type = self.type()
        extension: Extension = ""
        pointee = None
        align = 1
        is_restricted = False
        while (word := self.peek())[0].isalpha() and word not in _VALUE_WORDS and word[-1] != '"':
            self.take()
            if word in _EXTENSIONS:
                extension = _EXTENSIONS[word]
            elif word == "noalias":
                is_restricted = True
            elif word == "align":
                align = int(self.take())
            elif word in ("byval", "elementtype"):
                self.expect("(")
                pointee = self.type()
                self.expect(")")
            else:
                self.skip_parentheses()
        value = Value(type, "local", "") if self.peek() in (",", ")") else self.value(type)
        value.extension = extension
        value.pointee = pointee
        value.align = align
        value.is_restricted = is_restricted
        return value

    def storage(self) -> Storage:
        thread_local = "thread_local" in self.keywords()
        type = self.type()
        return Storage(type, int(self.after("align") or type.align), thread_local)

    def variable(self) -> Variable:
        storage = self.storage()
        words = self.tokens[: self.position]
        if "alias" in words:
            if self.peek() == "(":  # The parameters of a function.
                self.skip_parentheses()
            self.expect(",")
            initial = self.value(WORD) if self.peek() in _EXPRESSIONS else self.typed_value()
        else:
            initial = self.value(storage.type)
        return Variable(initial, "constant" in words, storage, self.after("!dbg"))

    def instruction(self) -> Instruction:
        name = ""
        location = self.after("!dbg")
        scopes = self._scopes()
        if self.peek(1) == "=":
            name = name_of(self.take())
            self.take()
        try:
            instruction = self._operation(self.take())
        except Unsupported as error:
            error.location = location
            raise
        instruction.name = name
        instruction.location = location
        if scopes:
            instruction.scopes = scopes
        return instruction

    def _scopes(self) -> Scopes | None:
        if "@llvm.experimental.noalias.scope.decl" in self.tokens:
            return Scopes(begun=self.after("metadata"))
        if "!alias.scope" in self.tokens or "!noalias" in self.tokens:
            return Scopes(self.after("!alias.scope"), self.after("!noalias"))
        return None

    def _operation(self, opcode: str) -> Instruction:
        if opcode in ("call", "tail", "musttail", "notail"):
            return self._call()
        if opcode in _CASTS:
            return self._cast(opcode)
        if opcode in ("unreachable", "fence"):
            return Instruction(opcode, VOID)
        if opcode in ("br", "switch", "indirectbr", "ret"):
            return self._terminator(opcode)
        flags = self.keywords()
        if opcode in _PAIRED:
            left = self.typed_value()
            self.expect(",")
            type = left.type
            if opcode in ("icmp", "fcmp"):
                type = types.vector(type.count, BOOL) if type.kind == "vector" else BOOL
            return Instruction(opcode, type, [left, self.value(left.type)], flags=flags)
        if opcode == "phi":
            return self._phi()
        if opcode in ("load", "alloca", "getelementptr"):
            subject = self.type()
            operands = self._more_operands()
            type = subject if opcode == "load" else WORD
            align = int(self.after("align") or subject.align)
            return Instruction(opcode, type, operands, flags=flags, subject=subject, align=align)
        if opcode in ("atomicrmw", "cmpxchg"):
            raise Unsupported("the chip has no atomic read-modify-write operations")
        if opcode in ("invoke", "landingpad", "resume"):
            raise Unsupported("exceptions are not supported")
        if opcode == "callbr":
            raise Unsupported("asm goto is not supported")
        return self._by_operands(opcode, flags, [self.typed_value(), *self._more_operands()])

    def _more_operands(self) -> list[Value]:
        operands = []
        while self.accept(",") and self._at_type():
            operands.append(self.typed_value())
        return operands

    def _by_operands(self, opcode: str, flags: tuple[str, ...], operands: list[Value]) -> Instruction:
        instruction = Instruction(opcode, operands[0].type, operands, flags=flags)
        if opcode == "store":
            instruction.type = VOID
            instruction.align = int(self.after("align") or operands[0].type.align)
        elif opcode in ("select", "va_arg"):
            instruction.type = operands[-1].type
        elif opcode == "extractelement":
            instruction.type = operands[0].type.element
        elif opcode == "shufflevector":
            instruction.type = types.vector(operands[2].type.count, operands[0].type.element)
        elif opcode in ("extractvalue", "insertvalue"):
            while self.peek().isdigit():
                instruction.indices += (int(self.take()),)
                self.accept(",")
        if opcode == "extractvalue":
            for index in instruction.indices:
                instruction.type = instruction.type.fields()[index][1]
        return instruction

    def _phi(self) -> Instruction:
        phi = Instruction("phi", self.type())
        while self.accept("["):
            phi.operands.append(self.value(phi.type))
            self.expect(",")
            phi.labels.append(name_of(self.take()))
            self.expect("]")
            self.accept(",")
        return phi

    def _terminator(self, opcode: str) -> Instruction:
        terminator = Instruction(opcode, VOID)
        while (token := self.peek())[0] not in "!\n":
            if token in (",", "]", "void") or (token == "[" and opcode != "ret"):
                self.take()
            elif self.accept("label"):
                terminator.labels.append(name_of(self.take()))
            else:
                terminator.operands.append(self.typed_value())
        return terminator

    def _call(self) -> Instruction:
        flags = self.keywords()
        call = Instruction("call", self.type(), flags=flags)
        if self.peek() == "(" and self.arguments()[1]:
            call.flags += ("variadic",)
        if self.accept("asm"):
            while self.peek()[0] != '"':
                call.flags += (self.take(),)
            template = self.take()
            _ = self.take()
            constraints = self.take()
            call.assembly = string(template), string(constraints)
        else:
            call.callee = self.value(WORD)
        start = self.position
        call.operands = self.arguments()[0]
        if call.callee and call.callee.kind == "global" and call.callee.name.startswith(constrained.PREFIX):
            metadata = [string(token) for token in self.tokens[start:] if token.startswith('!"')]
            return constrained.plain_twin(call, call.callee.name, metadata)
        return call


def _is_integer(token: str) -> bool:
    return token[0] == "i" and token[1:].isdigit()
