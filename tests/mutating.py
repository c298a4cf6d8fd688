"""Seeded damage to bytes and to nested values."""

import copy
import random

from support import SEED, THOROUGH

_BYTES = [
    *(b'"', b"'", b",", b";", b"\n", b"\r", b"\t", b" ", b"\0", b"\\", b"\xff", b"\xef\xbb\xbf"),
    *(b"{", b"}", b"[", b"]", b":", b"-", b"#", b"&a ", b"*a", b"!!", b"<<: ", b"? ", b"%", b"<"),
    *(b"null", b"NaN", b"1e999", b"9" * 30, b"\\ud800", b"\\u0000", b"\n---\n", "é€".encode()),
]
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 10**30, 1e308, "", " ", "a", "\0", "\ud800", "é\n'\"\\", "²", "٣"),
    *("1e400", "-0", "nan", "9" * 5000, "101%", "0%", "0001-01-01", "9999-12-31T23:59:59-23:00"),
    *("x" * 300, "(", "1 +", "select 1", "%", "../a", "~nobody9", "99999999999d", "*"),
    *([], [[]], [None], ["a", "a"], [["a"], {"a": 1}], {}, {"": None}, {"a": {"a": []}}),
]


def chances(quick):
    """Numbered sources of chance. SEED picks others."""
    first = SEED * 1_000_000
    for seed in range(first, first + quick * (20 if THOROUGH else 1)):
        print("seed", seed)
        yield random.Random(seed)


def damaged(content, chance):
    at = chance.randrange(len(content))
    head, tail = content[:at], content[at:]
    return chance.choice(
        [
            head,
            head + bytes([tail[0] ^ 1 << chance.randrange(8)]) + tail[1:],
            head + chance.randbytes(1) + tail[1:],
            head + chance.choice(_BYTES) + tail,
            head + chance.choice(_BYTES) + tail[1:],
            head + tail[chance.randint(1, 20) :],
            head + tail[: chance.randint(1, 40)] + tail,
        ]
    )


def _slots(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from _slots(node[key])


def reshaped(value, chance, odd=ODD_VALUES):
    """With one value replaced, wrapped, removed, moved or put under another key."""
    value = copy.deepcopy(value)
    slots = list(_slots(value))
    (node, key), (other, other_key) = chance.choice(slots), chance.choice(slots)
    move = chance.randrange(8)
    if move == 0:
        del node[key]
    elif move == 1:
        node[key] = chance.choice([[node[key]], {"a": node[key]}])
    elif move == 2:
        node[key] = copy.deepcopy(other[other_key])
    elif move == 3 and isinstance(node, dict):
        texts = [text for text in odd if isinstance(text, str)]
        node[chance.choice([str(other_key), chance.choice(texts)])] = node.pop(key)
    else:
        node[key] = copy.deepcopy(chance.choice(odd))
    return value
