"""Train a translator, save it, and print its best translations of sentences that it has not seen.

By default it learns to write English numbers in digits.
"""

import argparse
import json
import math
import random
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from corpus import END, START, Vocabulary, number_pairs, read_pairs, read_sentences
from model import Translator
from tqdm import tqdm

import paddle_beam.fluid as fluid

PLACE = fluid.CPUPlace()
HELD_OUT = 500


def train(pairs, folder, options):
    """Train on the pairs, and save the parameters and the vocabularies in `folder`."""
    sources, targets = (
        Vocabulary.of(side, options.vocabulary) for side in zip(*pairs, strict=True)
    )
    samples = [
        (sources.encode(source), [START, *targets.encode(target)], [*targets.encode(target), END])
        for source, target in pairs
    ]
    program, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(program, startup):
        loss = Translator(len(sources), len(targets), options.hidden).loss()
        rate = fluid.layers.polynomial_decay(options.learning_rate, options.steps)
        clip = fluid.clip.GradientClipByGlobalNorm(1.0)
        fluid.optimizer.Adam(rate, grad_clip=clip).minimize(loss)
    executor = fluid.Executor(PLACE)
    executor.run(startup)
    feeder = fluid.DataFeeder(["source", "target", "label"], PLACE, program)
    with tqdm(range(options.steps), desc="training", unit="step", mininterval=0.5) as progress:
        for _ in progress:
            batch = random.sample(samples, min(options.batch_size, len(samples)))
            (value,) = executor.run(program, feed=feeder.feed(batch), fetch_list=[loss])
            if not math.isfinite(value.item()):
                raise ValueError("the loss is no longer finite: lower --learning-rate")
            progress.set_postfix(loss=f"{value.item():.4f}", refresh=False)
    fluid.io.save_params(executor, str(folder), program)
    settings = {"hidden": options.hidden, "source": sources.words, "target": targets.words}
    (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")


def translate(sentences, folder, options):
    """Load the model from `folder`. Yield, for each sentence, pairs of a score and words."""
    settings = json.loads((folder / "settings.json").read_text(encoding="utf-8"))
    sources, targets = Vocabulary(settings["source"]), Vocabulary(settings["target"])
    program = fluid.Program()
    with fluid.program_guard(program, fluid.Program()):
        translator = Translator(len(sources), len(targets), settings["hidden"])
        outputs = translator.search(options.beam_size, options.max_length)
    executor = fluid.Executor(PLACE)
    fluid.io.load_params(executor, str(folder), program)
    feeder = fluid.DataFeeder(["source", "first_ids", "first_scores"], PLACE, program)

    for first in range(0, len(sentences), options.batch_size):
        # Each source starts with one prefix, which is the start token alone.
        batch = sentences[first : first + options.batch_size]
        feed = feeder.feed([(sources.encode(words), [[START]], [[0.0]]) for words in batch])
        ids, scores = executor.run(program, feed=feed, fetch_list=outputs, return_numpy=False)
        # The first level of LoD splits hypotheses by source, and the second tokens by hypothesis.
        by_source, by_hypothesis = ids.lod()
        tokens = np.split(np.array(ids), by_hypothesis[1:-1])
        totals = np.array(scores)[np.array(by_hypothesis[1:]) - 1]
        hypotheses = list(zip(totals, map(targets.decode, tokens), strict=True))
        for begin, end in pairwise(by_source):
            yield hypotheses[begin:end]


def show(sentence, hypotheses, n_best):
    print(" ".join(sentence))
    for score, words in hypotheses[:n_best]:
        print(f"  {score:8.3f}  {' '.join(words)}")


def run(options, folder):
    if options.translate:
        sentences = [words for words in read_sentences(options.translate) if words]
        for sentence, hypotheses in zip(
            sentences, translate(sentences, folder, options), strict=True
        ):
            show(sentence, hypotheses, options.n_best)
        return

    pairs = read_pairs(options.source, options.target) if options.source else number_pairs()
    # Hold out whole sources, so that a repeated line cannot be in both halves.
    references = {}
    for source, target in pairs:
        references.setdefault(tuple(source), []).append(target)
    if len(references) < 2:
        raise ValueError("at least two different source sentences are needed, to hold one out")
    unseen = random.sample(sorted(references), min(HELD_OUT, math.ceil(len(references) / 10)))
    held_out = set(unseen)
    folder.mkdir(parents=True, exist_ok=True)
    train([pair for pair in pairs if tuple(pair[0]) not in held_out], folder, options)

    results = list(zip(unseen, translate(unseen, folder, options), strict=True))
    for sentence, hypotheses in results[:5]:
        show(sentence, hypotheses, options.n_best)
    right = sum(hypotheses[0][1] in references[sentence] for sentence, hypotheses in results)
    print(f"exactly right: {right} of {len(unseen)} unseen sentences ({right / len(unseen):.1%})")


def parse_options(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", help="sentences, one a line, with spaces between words")
    parser.add_argument("--target", help="their translations, line for line")
    parser.add_argument("--model", type=Path, help="the folder that keeps the trained model")
    parser.add_argument("--translate", metavar="FILE", help="translate with --model; do not train")
    numbers = {
        "steps": 1200,
        "batch-size": 32,
        "learning-rate": 0.01,
        "hidden": 48,
        "vocabulary": 8000,
        "beam-size": 4,
        "n-best": 3,
        "max-length": 100,
    }
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="%(default)s")
    options = parser.parse_args(argv)
    for name in numbers:
        if not (value := getattr(options, name.replace("-", "_"))) > 0:
            parser.error(f"--{name} must be positive, got {value}")
    if bool(options.source) != bool(options.target):
        parser.error("--source and --target go together")
    if options.translate and (options.source or not options.model):
        parser.error("--translate needs the --model of an earlier run, and takes no --source")
    return options


def main(argv=None):
    options = parse_options(argv)
    sys.stdout.reconfigure(encoding="utf-8")
    random.seed(0)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            run(options, options.model or Path(scratch))
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
