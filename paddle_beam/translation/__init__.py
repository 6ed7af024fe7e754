"""T5 on Paddle, and a translator made of it and `generate`."""
