"""Times the translator beside transformers and CTranslate2: float32, one thread, beam 4.

DATA is JSON Lines with a `source` and a `reference` in each line. Where it also has the `ids` and
`score` that transformers gave, all lines are first checked against those. Last comes the
BLEU of book_examples/translate_static.py.
"""

import argparse
import json
import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "PADDLE_BEAM_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"

MODEL = "google-t5/t5-small"
PROMPT = "translate English to German: "
BEAM_SIZE = 4
MAX_LENGTH = 128
OURS = "paddle_beam"

Engine = Callable[[list[str]], list[str]]


def make_translator(model: str):
    from paddle_beam import Translator

    return Translator(model, beam_size=BEAM_SIZE, max_length=MAX_LENGTH)


def with_paddle_beam(model: str) -> Engine:
    translator = make_translator(model)
    return lambda batch: [found[0].text for found in translator.translate_lines(batch)]


def with_transformers(model: str) -> Engine:
    from transformers import AutoTokenizer, T5ForConditionalGeneration

    tokenizer = AutoTokenizer.from_pretrained(model)
    network = T5ForConditionalGeneration.from_pretrained(model, dtype="float32")

    def translate(batch: list[str]) -> list[str]:
        inputs = tokenizer([PROMPT + text for text in batch], padding=True, return_tensors="pt")
        ids = network.generate(**inputs, num_beams=BEAM_SIZE, max_new_tokens=MAX_LENGTH)
        return decode(tokenizer, ids)

    return translate


def with_ctranslate2(model: str) -> Engine:
    import ctranslate2
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(model).convert(folder, force=True)
        translator = ctranslate2.Translator(folder, compute_type="float32", intra_threads=1)

    def translate(batch: list[str]) -> list[str]:
        ids = tokenizer([PROMPT + text for text in batch]).input_ids
        results = translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(source) for source in ids],
            beam_size=BEAM_SIZE,
            max_decoding_length=MAX_LENGTH,
        )
        return decode(
            tokenizer, [tokenizer.convert_tokens_to_ids(r.hypotheses[0]) for r in results]
        )

    return translate


def decode(tokenizer, ids) -> list[str]:
    return tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)


def print_bleu(name: str, texts: list[str], records: list[dict]) -> None:
    import sacrebleu

    bleu = sacrebleu.corpus_bleu(texts, [[record["reference"] for record in records]]).score
    print(f"{name}: BLEU {bleu:.2f} on {len(texts)} sentences")


def check_whole_file(records: list[dict]) -> None:
    results = make_translator(MODEL).translate_lines(record["source"] for record in records)
    best = [found[0] for found in results]
    print_bleu(OURS, [found.text for found in best], records)
    if "ids" not in records[0]:
        return
    gaps = []
    for number, (record, found) in enumerate(zip(records, best, strict=True), 1):
        gap = abs(found.score - record["score"])
        if found.ids == record["ids"] and gap <= 1e-3:
            gaps.append(gap)
        else:
            print(f"line {number} differs: {found}; recorded {record['ids']}, {record['score']}")
    print(f"{len(gaps)} of {len(records)} equal the recorded ids", end="")
    print(f", with scores within {max(gaps, default=0):.1e}")
    if len(gaps) < 0.98 * len(records):
        sys.exit("Too many answers differ for the times to mean anything.")


def score_static_example(records: list[dict]) -> None:
    from book_examples.translate_static import StaticTranslator

    translator = StaticTranslator(beam_size=BEAM_SIZE, max_length=MAX_LENGTH)
    batches = in_batches([record["source"] for record in records], 16)
    texts = [text for batch in batches for text in translator.translate(batch)]
    print_bleu("book_examples/translate_static.py", texts, records)


def in_batches(sentences: list[str], size: int) -> list[list[str]]:
    return [sentences[start : start + size] for start in range(0, len(sentences), size)]


def race(engines: dict[str, Engine], sentences: list[str], batch_size: int) -> None:
    """The engines take turns at each batch, so that a busy spell slows them all."""
    seconds = dict.fromkeys(engines, 0.0)
    texts: dict[str, list[str]] = {name: [] for name in engines}
    for batch in in_batches(sentences, batch_size):
        for name, engine in engines.items():
            started = time.process_time()
            texts[name] += engine(batch)
            seconds[name] += time.process_time() - started
    same = {name: sum(map(str.__eq__, texts[name], texts["transformers"])) for name in engines}
    if same[OURS] < 0.95 * len(sentences):
        sys.exit(f"Only {same[OURS]} of {len(sentences)} translations are those of transformers.")
    for name in engines:
        print(
            f"| {batch_size} | {name} | {1000 * seconds[name] / len(sentences):.0f} "
            f"| {seconds[name] / seconds[OURS]:.1f} | {same[name]} of {len(sentences)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", default=MODEL, help="another model is only timed")
    parser.add_argument("--sentences", type=int, default=32, help="how many are timed")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    records = [json.loads(line) for line in args.data.read_bytes().splitlines() if line.strip()]
    if args.model == MODEL:
        check_whole_file(records)

    engines = {
        OURS: with_paddle_beam(args.model),
        "CTranslate2": with_ctranslate2(args.model),
        "transformers": with_transformers(args.model),
    }
    for engine in engines.values():
        engine(["The house is small."])
    # Sorted, so that the peers pad as little as they can.
    sentences = sorted((record["source"] for record in records[: args.sentences]), key=len)
    print("\n| Batch | Engine | ms a sentence | Times ours | Same text as transformers |")
    print("|---|---|---|---|---|")
    for batch_size in (1, 16):
        race(engines, sentences, batch_size)
    print()
    if args.model == MODEL:
        score_static_example(records)


if __name__ == "__main__":
    main()
