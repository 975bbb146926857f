"""The bits of `$FP_CTL`, `$FP_ICTL`, `$FP_STS` and `$FP_CLR`."""

from dataclasses import dataclass

INVALID = 1 << 0
DIVIDE = 1 << 1
OVERFLOW = 1 << 2
EXCEPTIONS = INVALID | DIVIDE | OVERFLOW
ZERO_ACCUMULATORS = 1 << 3
ROUNDING_SHIFT = 16
ROUNDING_MASK = 7
STOCHASTIC = 1 << 19
NAN_ON_OVERFLOW = 1 << 20


@dataclass(frozen=True, kw_only=True)
class FloatingPoint:
    """The floating-point behaviour that every worker starts with."""

    invalid: bool = False
    divide: bool = False
    overflow: bool = False
    stochastic: bool = False
    nanoo: bool = False

    @property
    def control_word(self) -> int:
        bits = {
            INVALID: self.invalid,
            DIVIDE: self.divide,
            OVERFLOW: self.overflow,
            STOCHASTIC: self.stochastic,
            NAN_ON_OVERFLOW: self.nanoo,
        }
        return sum(bit for bit, enabled in bits.items() if enabled)
