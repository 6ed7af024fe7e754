"""Seeded damage to each file that is read. TOKENIZER_FUZZ_CASES asks for a longer run."""

import json
import os
import random

import pytest

from paddle_beam import DebertaTokenizer

CASES = int(os.environ.get("TOKENIZER_FUZZ_CASES", 600))
TEXT = "the cat ## <ent> 飞 [MASK]"
BYTES = [b"", b" ", b"\n", b"\r", b"\0", b"\xff", b'"', b"\\ud800", b"#", b"-", b"9" * 30, b"e9"]
VALUES = [None, True, -1, 7, 1.5, 1e400, 10**30, "", "x", "\ud800", [], [1], ["x"], [[]], {}]
VALUES += [{"content": 1}, {"content": "x"}]


def with_other_bytes(data, rng):
    start = rng.randrange(len(data))
    copied = data[rng.randrange(len(data)) :][: rng.randrange(40)]
    end = start + rng.choice([0, 1, 1, 5, len(data)])
    return data[:start] + rng.choice([*BYTES, copied]) + data[end:]


def with_another_value(data, rng):
    content = child = json.loads(data)
    while child and isinstance(child, (dict, list)) and (child is content or rng.random() < 0.7):
        parent = child
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        child = parent[key]
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice(VALUES)
    return json.dumps(content).encode()


@pytest.mark.timeout(60 + CASES // 10)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_folder_is_refused_or_works(small, tmp_path):
    small.add_special_tokens({"additional_special_tokens": ["<ent>"]})
    paths = [tmp_path / path for path in small.save_pretrained(tmp_path / "several")]
    single = tmp_path / "single" / "tokenizer.json"
    single.parent.mkdir()
    content = {
        "added_tokens": [{"id": 268, "content": "<ent>", "special": True}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "model": {"vocab": small._ids, "merges": small._encoder.merges},
    }
    single.write_text(json.dumps(content))
    rng, refused = random.Random(0), 0
    for _ in range(CASES):
        path = rng.choice([*paths, single])
        original = path.read_bytes()
        as_json = path.suffix == ".json" and rng.random() < 0.6
        path.write_bytes((with_another_value if as_json else with_other_bytes)(original, rng))
        try:
            tokenizer = DebertaTokenizer.from_pretrained(path.parent)
            tokenizer(["the cat", "<ent>"], padding=True)
        except ValueError:
            refused += 1
        else:
            ids = tokenizer(TEXT, add_special_tokens=False).input_ids
            assert max(ids) < len(tokenizer)
            assert tokenizer.convert_tokens_to_ids(tokenizer.tokenize(TEXT)) == ids
            assert len(set(tokenizer.get_vocab().values())) == len(tokenizer.get_vocab())
            assert tokenizer.decode(ids)
        path.write_bytes(original)
    assert 0 < refused < CASES
