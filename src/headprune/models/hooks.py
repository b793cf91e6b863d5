"""Changes to a model that only one thread or asyncio task sees, while others go on calling the same model."""

import copy
import threading
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from torch import nn
from torch.utils.hooks import RemovableHandle

from headprune.errors import InputError

Model = TypeVar("Model", bound=nn.Module)
# The blocks that this thread or task is in, outermost first.
_ENTERED: ContextVar[tuple["Hooks", ...]] = ContextVar("hooks", default=())
# torch numbers its hooks without a lock, and a copy fails on a table of hooks that changes under it.
_LOCK = threading.RLock()


class Hooks(ExitStack):
    """A `with` block whose hooks act only on calls from inside it, and are removed at its end.

    Of the blocks that name the same `rivals`, only the innermost acts.
    """

    def __init__(self, rivals: object = None) -> None:
        super().__init__()
        self.rivals = rivals
        self._is_open = False

    def __enter__(self) -> Self:
        self._is_open = True
        _ENTERED.set((*_ENTERED.get(), self))
        return self

    def __exit__(self, *error: Any) -> None:
        self._is_open = False
        # Not `reset`: a generator's block may end out of order, or in another thread.
        _ENTERED.set(tuple(block for block in _ENTERED.get() if block._is_open))
        with _LOCK:
            super().__exit__(*error)

    def act_here(self) -> bool:
        # A task inherits its parent's blocks, and may outlive them.
        for block in reversed(_ENTERED.get()):
            if block._is_open and (block is self or (self.rivals is not None and block.rivals is self.rivals)):
                return block is self
        return False

    def before(self, module: nn.Module, hook: Callable[..., Any]) -> None:
        """Adds a forward pre-hook."""
        self._add(module.register_forward_pre_hook, hook)

    def after(self, module: nn.Module, hook: Callable[..., Any]) -> None:
        """Adds a forward hook."""
        self._add(module.register_forward_hook, hook)

    def instead(self, module: nn.Module, forward: Callable[..., Any]) -> None:
        """Calls `forward` in place of the module's. Its first argument is the one that it replaces."""
        with _LOCK:
            switch = module.forward
            if not isinstance(switch, _Switch):
                # `device_map` gives a layer a forward of its own, which must come back.
                switch = _Switch(switch, is_own="forward" in vars(module))
                vars(module)["forward"] = switch
            if self not in switch.forwards:
                self.callback(switch.remove, self, module)
            switch.forwards[self] = forward

    def _add(self, register: Callable[[Any], RemovableHandle], hook: Callable[..., Any]) -> None:
        with _LOCK:
            self.enter_context(register(_Hook(self, hook)))


@dataclass(eq=False)
class _Hook:
    block: Hooks
    hook: Callable[..., Any]

    def __call__(self, module: nn.Module, *given: Any) -> Any:
        if self.block.act_here():
            return self.hook(module, *given)
        if "_is_replica" in vars(module) and not _ENTERED.get():
            raise InputError("DataParallel runs the model in threads of its own, which no mask reaches. Use one GPU.")
        return None

    def __deepcopy__(self, _: Any) -> "_Hook":
        # No inner block could overrule it on the copy.
        return self if self.block.rivals is None else _Hook(Hooks(), self.hook)


@dataclass(eq=False)
class _Switch:
    stock: Callable[..., Any]
    is_own: bool
    forwards: dict[Hooks, Callable[..., Any]] = field(default_factory=dict)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for block in reversed(_ENTERED.get()):
            if forward := self.forwards.get(block):
                return forward(self.stock, *args, **kwargs)
        return self.stock(*args, **kwargs)

    def remove(self, block: Hooks, module: nn.Module) -> None:
        del self.forwards[block]
        if not self.forwards and self.is_own:
            vars(module)["forward"] = self.stock
        elif not self.forwards:
            del vars(module)["forward"]

    def __deepcopy__(self, memo: dict[int, Any]) -> Callable[..., Any]:
        return copy.deepcopy(self.stock, memo)


def acting_hooks(module: nn.Module) -> list[Callable[..., Any]]:
    """The module's forward hooks and pre-hooks, without those that belong to other threads and tasks."""
    with _LOCK:
        hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
    return [hook for hook in hooks if not isinstance(hook, _Hook) or hook.block.act_here()]


def private_copy(model: Model) -> Model:
    """A copy with modules and configs of its own. It shares the weights' memory, so never change them in place."""
    shared: dict[int, Any] = {id(weight): copy.copy(weight) for weight in model.parameters()}
    shared |= {id(buffer): buffer for buffer in model.buffers()}
    with _LOCK:
        return copy.deepcopy(model, shared)
