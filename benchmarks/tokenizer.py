"""DebertaTokenizer beside Hugging Face tokenizers and tiktoken: text to ids, on one thread.

All three use GPT-2's files. Each run starts from a new tokenizer, so every word cache is cold.
"""

import argparse
import gc
import json
import os
import random
import statistics
import string
import time
from pathlib import Path
from pydoc_data.topics import topics

import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download

from paddle_beam import DebertaTokenizer
from paddle_beam.tokenizers.bpe import token_bytes

os.environ["TOKENIZERS_PARALLELISM"] = "false"

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def ours(vocab, merges, single_file):
    tokenizer = DebertaTokenizer(vocab, merges)
    return lambda texts: tokenizer(texts, add_special_tokens=False)["input_ids"]


def hugging_face(vocab, merges, single_file):
    tokenizer = tokenizers.Tokenizer.from_file(single_file)
    if tokenizers.__version__.startswith("0."):
        encode = tokenizer.encode_batch_fast  # Its quickest call, which skips the offsets.
    else:
        tokenizers.set_max_threads(1)
        encode = tokenizer.compile().encode_batch
    return lambda texts: [encoding.ids for encoding in encode(texts)]


def openai(vocab, merges, single_file):
    ids = json.loads(Path(vocab).read_text(encoding="utf-8"))
    ranks = {token_bytes(token): index for token, index in ids.items()}
    encoding = tiktoken.Encoding(
        "gpt2", pat_str=GPT2_PATTERN, mergeable_ranks=ranks, special_tokens={}
    )
    return lambda texts: [encoding.encode_ordinary(text) for text in texts]


PEERS = {"ours": ours, "tokenizers": hugging_face, "tiktoken": openai}


def python_manual():
    """The paragraphs of prose in the language reference that ships with Python."""
    paragraphs = (p for topic in topics.values() for p in topic.split("\n\n") if p[:1].isalpha())
    lines = (" ".join(paragraph.split()) for paragraph in paragraphs)
    return list(dict.fromkeys(line for line in lines if len(line) > 120))


def first_characters(texts, count):
    total = 0
    return [text for text in texts if (total := total + len(text)) <= count]


def workloads(text_file):
    prose = python_manual()
    yield "prose", prose
    yield "prose, one string", ["\n".join(prose)]
    yield "prose, first 20 kB", first_characters(prose, 20_000)
    if text_file:
        yield text_file.name, text_file.read_text(encoding="utf-8-sig").splitlines()
    for letters in (10_000, 100_000, 1_000_000):
        word = "".join(random.Random(0).choices(string.ascii_lowercase, k=letters))
        yield "one random word", [word]


def timed(function, *arguments):
    gc.collect()  # So that nobody pays for the garbage of loading.
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def measure(texts, files, runs):
    """Median seconds for each peer when cold, and for ours on a second pass."""
    seconds = {name: [] for name in [*PEERS, "warm"]}
    for _ in range(runs):
        encoders = {name: make(*files) for name, make in PEERS.items()}
        encoders["warm"] = encoders["ours"]
        answers = {}
        for name, encode in encoders.items():
            answers[name], elapsed = timed(encode, texts)
            seconds[name].append(elapsed)
            if answers[name] != answers["ours"]:
                raise SystemExit(f"{name} gives other ids than ours")
    return {name: statistics.median(times) for name, times in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="also time this file, one text to a line")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    names = ("vocab.json", "merges.txt", "tokenizer.json")
    files = [hf_hub_download("openai-community/gpt2", name) for name in names]
    print(f"tokenizers {tokenizers.__version__}, tiktoken {tiktoken.__version__}; ms of CPU time\n")
    loads = (f"{name} {timed(make, *files)[1] * 1000:.0f}" for name, make in PEERS.items())
    print(f"Loading: {', '.join(loads)}\n")
    print("| Text | kB | Ours | tokenizers | tiktoken | × tokenizers | × tiktoken | Ours, warm |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, texts in workloads(arguments.text):
        size = sum(len(text.encode()) for text in texts) / 1000
        seconds = measure(texts, files, arguments.runs)
        cells = [name, f"{size:.0f}", *(f"{seconds[peer] * 1000:.1f}" for peer in PEERS)]
        cells += [f"{seconds[peer] / seconds['ours']:.2f}" for peer in ("tokenizers", "tiktoken")]
        print("|", " | ".join([*cells, f"{seconds['warm'] * 1000:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    main()
