import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_route_for_gpu_builds_installs_every_requirement_but_paddle():
    nodes = ast.walk(ast.parse((ROOT / "setup.py").read_text("utf-8")))
    (declared,) = (node for node in nodes if getattr(node, "arg", "") == "install_requires")
    needed = {name for name in ast.literal_eval(declared.value) if "paddlepaddle" not in name}
    manual = (ROOT / "docs" / "installing.md").read_text("utf-8")
    command = manual.partition("pip install --no-deps .\npip install ")[2].partition("\n")[0]
    assert {word.strip("'") for word in command.split()} == needed
