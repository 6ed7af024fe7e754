"""Saving and loading: the file formats of fluid 1.x, and the functions of `fluid.io`."""
