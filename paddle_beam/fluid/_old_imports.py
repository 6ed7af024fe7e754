"""Let this process import what it could beside Paddle 1.x: `paddle.fluid` and its companions."""

import decimal
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np
import paddle

from paddle_beam.fluid._missing import PACKAGE

OLD_PACKAGE = "paddle.fluid"


class _Alias(MetaPathFinder, Loader):
    """Gives each of our modules its old name as well, without running it a second time."""

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not f"{fullname}.".startswith(f"{OLD_PACKAGE}."):
            return None
        try:
            module = import_module(PACKAGE + fullname.removeprefix(OLD_PACKAGE))
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(str(error), name=fullname) from None
        return ModuleSpec(fullname, self, loader_state=module)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = module.__spec__.loader_state


def supply_old_imports() -> None:
    sys.meta_path.insert(0, _Alias())
    import_module(OLD_PACKAGE)
    _supply_compat()
    # Fluid's NumPy had these aliases, and scripts of its day are full of them.
    for builtin in (bool, complex, float, int, object, str):
        vars(np).setdefault(builtin.__name__, builtin)


def _supply_compat() -> None:
    """Paddle 3 has given the name `paddle.compat` to another module, or has none."""
    compat = vars(paddle).setdefault("compat", ModuleType("paddle.compat"))
    sys.modules.setdefault("paddle.compat", compat)
    old_names = {
        "floor_division": lambda x, y: x // y,
        "get_exception_message": str,
        "long_type": int,
        "round": _round_half_away,
        "to_bytes": _converter(str, str.encode),
        "to_text": _converter(bytes, bytes.decode),
    }
    for name, value in old_names.items():
        vars(compat).setdefault(name, value)


def _round_half_away(x: float, d: int = 0) -> float:
    return float(decimal.Decimal(x).quantize(decimal.Decimal(10) ** -d, decimal.ROUND_HALF_UP))


def _converter(kind: type, recode: Callable[[Any, str], Any]) -> Callable[..., Any]:
    def convert(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
        if not isinstance(obj, list | set):
            return recode(obj, encoding) if isinstance(obj, kind) else obj
        items = [convert(item, encoding) for item in obj]
        target = obj if inplace else type(obj)()
        target.clear()
        (target.extend if isinstance(target, list) else target.update)(items)
        return target

    return convert
