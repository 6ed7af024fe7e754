"""The (sources, beam, width) that the step benchmarks share, so that their tables compare."""

WIDE = [(1, 4, 32000), (32, 4, 32000), (8, 16, 50265), (1, 256, 32000), (128, 5, 128000)]
NARROW = (64, 4, 4)
