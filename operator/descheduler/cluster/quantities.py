"""Resource quantities such as 500m and 2Gi, as integers: millicores for cpu, else whole units."""

import re
from decimal import ROUND_CEILING, Context
from functools import lru_cache

Quantity = str | int | float

# 128 TiB. Hundreds of pods this large can share a node before 100 times their sum leaves int64.
LIMIT = 2**47

_FORM = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)([A-Za-z]*)")
_FACTORS: dict[str, int | str] = {"": 1, "m": "1e-3", "u": "1e-6", "n": "1e-9"}
_FACTORS |= {suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)}
_FACTORS |= {f"{suffix}i": 1024**power for power, suffix in enumerate("KMGTPE", 1)}
# Without traps an absurd exponent gives infinity or a tiny number, and costs no time.
_EXACT = Context(prec=60, rounding=ROUND_CEILING, traps=[])


@lru_cache(maxsize=4096)
def parse(quantity: Quantity, resource: str = "") -> int:
    """Rounds up, as Kubernetes does, and clamps to 0..LIMIT. Raises ValueError."""
    form = _FORM.fullmatch(str(quantity).strip())
    if form is None or form[2] not in _FACTORS:
        raise ValueError(f"{str(quantity)[:40]!r} is not a quantity such as 500m or 2Gi")
    number = _EXACT.create_decimal
    value = _EXACT.multiply(number(form[1]), number(_FACTORS[form[2]]))
    if resource == "cpu":
        value = _EXACT.multiply(value, 1000)
    return int(min(max(value.to_integral_value(context=_EXACT), number(0)), number(LIMIT)))
