"""Seeded damage to text, for fuzzing the readers."""

import re

_TOKEN = re.compile(r"[%#!^@]?[\w.$]+|\s+|.", re.S)
_ODD = [
    *('<>()[]{},:=-*?x"\\%#!^@\n\0é²٣'),
    *(
        "0",
        "-1",
        "3",
        "65537",
        "9" * 30,
        "1.5",
        "0x",
        "->",
        "i1",
        "i0",
        "f16",
        "index",
        "true",
        "[]",
        "[0, 0]",
        "{}",
        '""',
    ),
    *("loc(unknown)", "tensor<f32>", "!tt.ptr<f32>", "dense<1>", "unit", "<script>", "$\\frac"),
]


def mutated(text, rng):
    """`text` with one to three tokens or lines dropped, repeated, exchanged or replaced, or with its end cut off."""
    by_line = rng.random() < 0.2
    parts = text.splitlines(keepends=True) if by_line else _TOKEN.findall(text)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        solid = [at for at, part in enumerate(parts) if part.strip()]
        if not solid:
            break
        at, other = rng.choice(solid), rng.choice(solid)
        alike = [i for i in solid if parts[i][0] == parts[at][0] or (parts[i] + parts[at]).isdigit()]
        match rng.randrange(8):
            case 0:
                del parts[at]
            case 1:
                parts.insert(at, parts[other])
            case 2:
                parts[at], parts[other] = parts[other], parts[at]
            case 3 | 4:
                parts[at] = rng.choice(_ODD)
            case 5 if rng.random() < 0.3:
                del parts[at + 1 :]
            case _:
                parts[at] = parts[rng.choice(alike)]
    return "".join(parts)
