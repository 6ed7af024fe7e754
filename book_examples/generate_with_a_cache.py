"""`generate` over Paddle's own Transformer decoder, with its key/value cache. The model learns to
sort digits in a few seconds, is searched eagerly, and is then exported with the search inside.

    python book_examples/generate_with_a_cache.py
"""

import tempfile

import numpy as np
import paddle
from paddle import nn

import paddle_beam

START, END, VOCABULARY = 10, 11, 12  # The ids 0 to 9 are the digits.
WIDTH, MOST_DIGITS = 32, 4


class Sorter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        layer = nn.TransformerDecoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0.0)
        self.decoder = nn.TransformerDecoder(layer, num_layers=1)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def loss(self, digits, targets):
        mask = paddle.triu(paddle.full([targets.shape[1] - 1] * 2, -1e9), diagonal=1)
        hidden = self.decoder(self.embed(targets[:, :-1]), self.embed(digits), mask)
        return nn.functional.cross_entropy(self.head(hidden), targets[:, 1:])

    def step(self, ids, state):
        memory, cache = state
        hidden, cache = self.decoder(self.embed(ids)[:, None], memory, cache=cache)
        return self.head(hidden[:, 0]), (memory, cache)

    def forward(self, digits):
        memory = self.embed(digits)
        return paddle_beam.generate(
            self.step,
            (memory, self.decoder.gen_cache(memory)),  # Every tensor in it follows the beams.
            start_id=START,
            end_id=END,
            beam_size=4,
            max_length=MOST_DIGITS + 1,
            n_best=2,
        )


def train(model, steps=400):
    random = np.random.default_rng(0)
    optimizer = paddle.optimizer.Adam(0.005, parameters=model.parameters())
    for _ in range(steps):
        count = random.integers(1, MOST_DIGITS + 1)
        digits = random.random([32, 10]).argsort()[:, :count]  # No digit comes twice.
        targets = np.pad(np.sort(digits), [(0, 0), (1, 1)], constant_values=(START, END))
        model.loss(paddle.to_tensor(digits), paddle.to_tensor(targets)).backward()
        optimizer.step()
        optimizer.clear_grad()
    model.eval()


def main():
    paddle.seed(0)
    train(model := Sorter())
    digits = paddle.to_tensor([[7, 2, 9, 4], [5, 3, 0, 8]])
    for source, hypotheses in zip(digits.tolist(), model(digits), strict=True):
        for hypothesis in hypotheses:
            print(source, "->", hypothesis.ids, f"{hypothesis.score:.3f}")

    with tempfile.TemporaryDirectory() as folder:
        any_batch = paddle.static.InputSpec([None, None], "int64")
        paddle.jit.save(model, f"{folder}/sorter", input_spec=[any_batch])
        ids, lengths, *_ = paddle.jit.load(f"{folder}/sorter")(paddle.to_tensor([[6, 1, 3]]))
    print("exported:", ids[0, 0, : lengths[0, 0]].tolist())


if __name__ == "__main__":
    main()
