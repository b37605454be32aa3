"""What the verifier of Linux 4.19 knows of a number: some of its bits, and two pairs of bounds."""

from functools import lru_cache
from typing import NamedTuple

ALL = (1 << 64) - 1
LEAST, MOST = -(1 << 63), (1 << 63) - 1
ADD, SUBTRACT, MULTIPLY, _, OR, AND, LEFT, RIGHT, NEGATE, _, _, MOVE, SIGNED_RIGHT, SWAP = range(14)
EQUAL, UNEQUAL = 1, 5
# By a jump's operation: whether it is signed, whether it asks for more, and whether strictly.
ORDERINGS = {
    2: (False, True, True),
    3: (False, True, False),
    6: (True, True, True),
    7: (True, True, False),
    10: (False, False, True),
    11: (False, False, False),
    12: (True, False, True),
    13: (True, False, False),
}


class Scalar(NamedTuple):
    ones: int = 0
    unknown: int = ALL
    low: int = 0
    high: int = ALL
    signed_low: int = LEAST
    signed_high: int = MOST

    def covers(self, other):
        return (
            self.low <= other.low
            and self.high >= other.high
            and self.signed_low <= other.signed_low
            and self.signed_high >= other.signed_high
            and not other.unknown & ~self.unknown
            and other.ones & ~self.unknown == self.ones
        )


ANY = Scalar()


def signed(number):
    return (number & ALL) - (number >> 63 & 1) * (1 << 64)


@lru_cache(None)
def constant(number):
    return Scalar(number & ALL, 0, number & ALL, number & ALL, signed(number), signed(number))


@lru_cache(None)
def tighten(scalar):
    """Lets the bits and the bounds learn from each other."""
    ones, unknown, low, high, signed_low, signed_high = scalar
    for _ in range(2):
        low, high = max(low, ones), min(high, ones | unknown)
        signed_low = max(signed_low, signed(ones | unknown & ~MOST))
        signed_high = min(signed_high, signed(ones | unknown & MOST))
        if signed_low >= 0 or signed_high < 0:
            low, high = max(low, signed_low & ALL), min(high, signed_high & ALL)
        elif high <= MOST:
            high = min(high, signed_high)
        elif low > MOST:
            low = max(low, signed_low & ALL)
        if (low > MOST) == (high > MOST):
            signed_low, signed_high = signed(low), signed(high)
        varying = (1 << (low ^ high).bit_length()) - 1
        unknown &= varying
        ones = (ones | low & ~varying) & ~unknown
    return Scalar(ones, unknown, low, high, signed_low, signed_high)


def truncate(scalar, size):
    mask = (1 << 8 * size) - 1
    same_top = scalar.low & ~mask == scalar.high & ~mask
    bounds = (scalar.low & mask, scalar.high & mask) if same_top else (0, mask)
    return scalar if size == 8 else Scalar(scalar.ones & mask, scalar.unknown & mask, *bounds * 2)


def _between(least, most, a, b, bounds, signed_bounds):
    """A sum or a difference, whose known bits alone would give `least` to `most`."""
    unknown = (least ^ most | a.unknown | b.unknown) & ALL
    if bounds[0] < 0 or bounds[1] > ALL:
        bounds = (0, ALL)
    if signed_bounds[0] < LEAST or signed_bounds[1] > MOST:
        signed_bounds = (LEAST, MOST)
    return Scalar(least & ~unknown & ALL, unknown, *bounds, *signed_bounds)


def _add(a, b):
    least = a.ones + b.ones
    bounds = (a.low + b.low, a.high + b.high)
    signed_bounds = (a.signed_low + b.signed_low, a.signed_high + b.signed_high)
    return _between(least, least + a.unknown + b.unknown, a, b, bounds, signed_bounds)


def _subtract(a, b):
    middle = a.ones - b.ones
    bounds = (a.low - b.high, a.high - b.low)
    signed_bounds = (a.signed_low - b.signed_high, a.signed_high - b.signed_low)
    return _between(middle - b.unknown, middle + a.unknown, a, b, bounds, signed_bounds)


def _multiply(a, b):
    if not a.unknown:
        return constant(a.ones * b.ones)
    if max(a.high, b.high) >> 32:
        return ANY
    zeroes = (b.ones & -b.ones) - 1
    return Scalar(0, ALL & ~zeroes, a.low * b.low, a.high * b.high)


def _and(a, b):
    ones = a.ones & b.ones
    unknown = (a.ones | a.unknown) & (b.ones | b.unknown) & ~ones
    return Scalar(ones, unknown, ones, min(a.high, b.high))


def _or(a, b):
    return Scalar(a.ones | b.ones, a.unknown & ~b.ones, max(a.low, b.low))


def _left(a, b):
    bounds = (a.low << b.ones, a.high << b.ones) if a.high <= 1 << 63 - b.ones else (0, ALL)
    return Scalar(a.ones << b.ones & ALL, a.unknown << b.ones & ALL, *bounds)


def _right(a, b):
    return Scalar(*(part >> b.ones for part in a[:4]))


def _signed_right(a, b):
    bits = (signed(part) >> b.ones & ALL for part in a[:2])
    return Scalar(*bits, 0, ALL, a.signed_low >> b.ones, a.signed_high >> b.ones)


WITH_ANY = {ADD: _add, SUBTRACT: _subtract, AND: _and}
WITH_CONSTANT = {MULTIPLY: _multiply, OR: _or, LEFT: _left, RIGHT: _right}
WITH_CONSTANT.update({SIGNED_RIGHT: _signed_right, **WITH_ANY})


@lru_cache(None)
def calculate(operation, a, b):
    """It follows neither division nor exclusive or, even of constants."""
    rule = (WITH_ANY if b.unknown else WITH_CONSTANT).get(operation)
    is_dead = b.low > b.high or b.signed_low > b.signed_high
    is_too_far = operation in (LEFT, RIGHT, SIGNED_RIGHT) and b.high > 63
    return tighten(rule(a, b)) if rule and not is_dead and not is_too_far else ANY


def _ordered(scalar, number, is_signed, is_more, is_strict):
    prefix, number = ("signed_", signed(number)) if is_signed else ("", number)
    field = prefix + ("low" if is_more else "high")
    limit = number + (is_strict if is_more else -is_strict)
    limit = signed(limit) if is_signed else limit & ALL
    limit = (max if is_more else min)(getattr(scalar, field), limit)
    return tighten(scalar._replace(**{field: limit}))


@lru_cache(None)
def compare(operation, a, b, holds):
    """What is known of both once a comparison is seen to hold, or not to."""
    if operation in (EQUAL, UNEQUAL):
        if holds != (operation == EQUAL):
            return a, b
        if not (a.unknown and b.unknown):
            return (a, a) if b.unknown else (b, b)
        unknown = a.unknown & b.unknown
        bounds = (pick(a[n], b[n]) for n, pick in enumerate((max, min, max, min), 2))
        return (tighten(Scalar((a.ones | b.ones) & ~unknown, unknown, *bounds)),) * 2
    if operation not in ORDERINGS or (a.unknown and b.unknown):
        return a, b
    is_signed, is_more, is_strict = ORDERINGS[operation]
    if b.unknown:
        return a, _ordered(b, a.ones, is_signed, is_more != holds, is_strict == holds)
    return _ordered(a, b.ones, is_signed, is_more == holds, is_strict == holds), b
