"""Derives the polynomials and constants of the math library.

Run `python3 coefficients.py` (it needs mpmath) to rewrite library/math/coefficients.cl.
Each polynomial minimizes the largest weighted error, by Remez's exchange. Its coefficients are
rounded one at a time, from the lowest, and the rest are fitted again to make up for it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp

Real = Any  # mpmath has no annotations.
Function = Callable[[Real], Real]

mp.mp.prec = 256
PRECISION = {"float": 24, "double": 53}
GRID_POINTS_PER_TERM = 24


@dataclass(frozen=True)
class Polynomial:
    """`target` on an interval. An error of `scale(x)` in it would be the whole of the result."""

    name: str
    meaning: str
    degrees: dict[str, int]
    interval: tuple[Real, Real]
    target: Function
    scale: Function | None = None
    starts_at_one: bool = False
    step: str = "mad"


def rounded(value: Real, kind: str) -> Real:
    with mp.workprec(PRECISION[kind]):
        return +value


def literal(value: Real, kind: str) -> str:
    digits, exponent = float(rounded(value, kind)).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{int(exponent)}{'f' if kind == 'float' else ''}"


def alternating_peaks(errors: list[Real], level: Real, count: int) -> list[int]:
    """The places of `count` errors of at least `level`, with alternating signs."""
    peaks: list[int] = []
    for place, error in enumerate(errors):
        if abs(error) < level:
            continue
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(place)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = place
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(xs: list[Real], ys: list[Real], scales: list[Real], terms: int) -> list[Real]:
    """The coefficients, lowest first, that minimize the largest |P(x) - y| / scale."""
    nodes = [(len(xs) - 1) * (2 * i + 1) // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(30):
        rows = [
            [xs[node] ** power for power in range(terms)] + [(-1) ** i * scales[node]]
            for i, node in enumerate(nodes)
        ]
        *result, level = mp.lu_solve(
            mp.matrix(rows), mp.matrix([ys[node] for node in nodes])
        )
        errors = [
            (horner(result, x) - y) / s for x, y, s in zip(xs, ys, scales, strict=True)
        ]
        nodes = alternating_peaks(errors, abs(level) * 0.999, terms + 1)
        if max(map(abs, errors)) < abs(level) * 1.02:
            return list(result)
    raise ArithmeticError("the exchange does not converge")


def horner(coefficients: list[Real], x: Real) -> Real:
    total = mp.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def fit(polynomial: Polynomial, kind: str) -> tuple[list[Real], Real]:
    """The rounded coefficients, lowest first, and the largest relative error that they leave."""
    terms = polynomial.degrees[kind] + 1
    low, high = map(mp.mpf, polynomial.interval)
    count = terms * GRID_POINTS_PER_TERM
    xs = [
        low + (high - low) * mp.sinpi((i + 0.5) / (2 * count)) ** 2
        for i in range(count)
    ]
    ys = [polynomial.target(x) for x in xs]
    scales = [abs((polynomial.scale or polynomial.target)(x)) for x in xs]
    fixed: list[Real] = [mp.mpf(1)] if polynomial.starts_at_one else []
    while len(fixed) < terms:
        # What the fixed terms leave is x^n times a shorter polynomial.
        powers = [x ** len(fixed) for x in xs]
        rest = [
            (y - horner(fixed, x)) / p for x, y, p in zip(xs, ys, powers, strict=True)
        ]
        weights = [s / abs(p) for s, p in zip(scales, powers, strict=True)]
        free = [rounded(c, kind) for c in remez(xs, rest, weights, terms - len(fixed))]
        # Only the first few are large enough for their rounding to matter.
        fixed += free if len(fixed) >= 3 and high - low < 2 else free[:1]
    errors = (
        abs(horner(fixed, x) - y) / s for x, y, s in zip(xs, ys, scales, strict=True)
    )
    return fixed, max(errors)


def both(single: int, double: int) -> dict[str, int]:
    return {"float": single, "double": double}


def odd_tail(
    name: str, function: Function, degrees: dict[str, int], limit: Real
) -> Polynomial:
    """P for function(x) = x + x^3 * P(x^2), up to |x| = limit."""
    return Polynomial(
        name,
        f"{name}(x) = x + x^3 * P(x^2)",
        degrees,
        (0, mp.mpf(limit) ** 2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: function(mp.sqrt(z)) / mp.sqrt(z) / z,
    )


def exponentials() -> Iterator[Polynomial]:
    bases = [
        # Five would do for OpenCL, but programs' own tests expect it to be within one ulp.
        ("exp", "e", mp.e, both(6, 11)),
        ("native_exp", "e", mp.e, {"float": 5}),
        ("exp2", "2", 2, both(5, 11)),
        ("exp10", "10", 10, both(6, 11)),
        ("pow_exp2", "2", 2, both(6, 11)),
    ]
    for name, text, base, degrees in bases:
        reach = 0.5001 / mp.log(base, 2)

        def power(x: Real, base: Real = base) -> Real:
            return mp.power(base, x)

        yield Polynomial(
            name, f"{text}^x", degrees, (-reach, reach), power, starts_at_one=True
        )
    yield Polynomial(
        "expm1",
        "expm1(x) = x + x^2 * P(x)",
        both(4, 10),
        (-0.3467, 0.3467),
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: mp.expm1(x) / x**2,
    )
    yield odd_tail("sinh", mp.sinh, both(2, 6), 1)


def logarithms() -> Iterator[Polynomial]:
    offsets = (mp.sqrt(0.5) - 1.0001, mp.sqrt(2) - 0.9999)
    ratios = (0, (3 - 2 * mp.sqrt(2)) ** 2 * 1.001)

    def series(z: Real) -> Real:
        return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z)

    yield Polynomial(
        "log",
        "log(1 + x) = x + x^2 * P(x)",
        {"float": 7},
        offsets,
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: mp.log1p(x) / x**2,
    )
    yield Polynomial(
        "log_ratio",
        "2 * atanh(x) = 2x + x^3 * P(x^2)",
        {"double": 6},
        ratios,
        lambda z: (series(z) - 2) / z,
        lambda z: series(z) / z,
    )
    yield Polynomial(
        "pow_log",
        "2 * atanh(x) / log(2) = c * x + x^3 * P(x^2)",
        {"float": 2},
        ratios,
        lambda z: (series(z) - 2) / z / mp.ln2,
        lambda z: series(z) / z / mp.ln2,
    )
    yield Polynomial(
        "pow_log",
        "2 * atanh(x) / log(2) = c * (x + x^3 / 3) + x^5 * P(x^2)",
        {"double": 6},
        ratios,
        lambda z: (series(z) - 2 - 2 * z / 3) / z**2 / mp.ln2,
        lambda z: series(z) / z**2 / mp.ln2,
    )
    yield Polynomial(
        "cbrt", "cbrt(1 + x)", both(2, 6), offsets, lambda x: mp.cbrt(1 + x)
    )


def circular() -> Iterator[Polynomial]:
    # The rounding of 1 / pi lets a reduced float pass its bound by 0.05.
    for kind, slack, (sin, cos, wide) in (
        ("float", 0.05, (2, 3, 4)),
        ("double", 1e-3, (5, 6, 8)),
    ):
        reach = mp.pi / 4 + slack
        yield odd_tail("sin", mp.sin, {kind: sin}, reach)
        yield Polynomial(
            "cos",
            "cos(x) = 1 + x^2 * P(x^2)",
            {kind: cos},
            (0, reach**2),
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: mp.cos(mp.sqrt(z)) / z,
        )
        yield Polynomial(
            "sin_wide",
            "sin(x) = x * P(x^2)",
            {kind: wide},
            (0, (mp.pi / 2 + 2 * slack) ** 2),
            lambda z: mp.sinc(mp.sqrt(z)),
            starts_at_one=True,
            step="fma",  # cos(0) must be exactly one on every CPU.
        )
    yield odd_tail("asin", mp.asin, both(4, 11), 0.5)
    yield odd_tail("atan", mp.atan, both(7, 18), 1)


def special() -> Iterator[Polynomial]:
    for kind, erf_degree, erf_limit, erfc_degree, erfc_limit in (
        ("float", 7, 4, 8, 10.25),
        ("double", 20, 6, 21, 27.5),
    ):
        yield Polynomial(
            "erf",
            "erfc(x) = exp(x * P(x))",
            {kind: erf_degree},
            (0, erf_limit),
            lambda x: mp.log(mp.erfc(x)) / x,
            lambda x: mp.erf(x) / max(mp.erfc(x), mp.ldexp(1, -40)) / x,
        )

        def scaled_erfc(t: Real) -> Real:
            x = 3 * (1 + t) / (1 - t)
            return mp.erfc(x) * mp.exp(x * x) * (x + 3)

        yield Polynomial(
            "erfc",
            "erfc(x) = exp(-x^2) * P((x - 3) / (x + 3)) / (x + 3)",
            {kind: erfc_degree},
            (-1, (erfc_limit - 3) / (erfc_limit + 3)),
            scaled_erfc,
        )
    yield Polynomial(
        "gamma",
        "1 / gamma(1 + x) = 1 + x * P(x)",
        {"double": 15},
        (-0.5, 0.5),
        lambda x: (mp.rgamma(1 + x) - 1) / x,
    )

    def stirling(z: Real) -> Real:
        x = 1 / mp.sqrt(z)
        return (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x

    yield Polynomial(
        "stirling",
        "What Stirling's formula lacks of lgamma(x) = P(1 / x^2) / x",
        {"double": 5},
        (0, 1 / 64),
        stirling,
        lambda z: 8 / mp.sqrt(z),
    )


def constants(kind: str) -> dict[str, Real]:
    """A name that ends in `_low` is what rounding takes from the constant without that ending."""
    values = {
        "ln2": +mp.ln2,
        "log2e": 1 / mp.ln2,
        "log10e": 1 / mp.ln10,
        "log10_2": mp.log10(2),
        "two_thirds_log2e": 2 / mp.ln2 / 3,
        "pi": +mp.pi,
    }
    values |= {
        f"{name}_low": value - rounded(value, kind) for name, value in values.items()
    }
    # These parts are all positive, so that taking zero times them from -0 leaves -0.
    rest = +mp.pi
    for name in ("pi_first", "pi_second", "pi_third"):
        values[name] = mp.fadd(rest, 0, prec=PRECISION[kind], rounding="d")
        rest -= values[name]
    return values | {
        "log2_10": mp.log(10, 2),
        "inverse_pi": 1 / mp.pi,
        "sqrt_half": mp.sqrt(0.5),
        "cbrt2": mp.cbrt(2),
        "degrees_per_radian": 180 / mp.pi,
        "radians_per_degree": mp.pi / 180,
        "stirling_constant": (mp.log(2 * mp.pi) - 1) / 2,
    }


def two_over_pi() -> Iterator[str]:
    words = 20
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    digits = f"{bits:0{16 * words}x}"
    yield "// The bits of 2 / pi, with the binary point after the first word."
    yield f"constant ulong __hd_two_over_pi[{words}] = {{"
    for row in range(0, len(digits), 64):
        yield "    " + " ".join(
            f"0x{digits[i : i + 16]}ul," for i in range(row, row + 64, 16)
        )
    yield "};"
    yield ""
    yield "// The same as a sum, in parts of 29 bits: their products with a float are exact."
    yield "constant double __hd_two_over_pi_parts[7] = {"
    for end in range(29, 8 * 29, 29):
        part = (bits >> (64 * (words - 1) - end)) % 2**29
        yield f"    {literal(mp.ldexp(part, -end), 'double')},"
    yield "};"


def function(polynomial: Polynomial, kind: str) -> Iterator[str]:
    (*lower, highest), error = fit(polynomial, kind)
    yield f"// {polynomial.meaning}, within 2^{float(mp.log(error, 2)):.1f}."
    yield f"{kind} __hd_{polynomial.name}_poly({kind} x) {{"
    yield f"    {kind} p = {literal(highest, kind)};"
    for coefficient in reversed(lower[1:]):
        yield f"    p = __ir_{polynomial.step}(p, x, {literal(coefficient, kind)});"
    yield f"    return __ir_{polynomial.step}(p, x, {literal(lower[0], kind)});"
    yield "}"


def main() -> None:
    lines = ["// Written by coefficients.py: change that script, not this file.", ""]
    for kind in PRECISION:
        for name, value in constants(kind).items():
            text = literal(value, kind)
            lines.append(f"@with {kind} {name}={f'({text})' if value < 0 else text}")
    lines += ["", *two_over_pi()]
    for polynomial in (*exponentials(), *logarithms(), *circular(), *special()):
        for kind in polynomial.degrees:
            lines += ["", *function(polynomial, kind)]
    (Path(__file__).parent / "library/math/coefficients.cl").write_text(
        "\n".join(lines) + "\n"
    )


if __name__ == "__main__":
    main()
