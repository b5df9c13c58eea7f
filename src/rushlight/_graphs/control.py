"""The targets of nodes that are structure rather than calls. `source.py` gives them meaning."""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass(frozen=True)
class Control:
    __name__: str
    has_effects: bool = False


# If(condition), with two blocks. Each outputs a tuple, which is the node's value, or has left.
IF = Control("If")
# Loop(iterable or None, *initial). The block takes an item and the carried values, and outputs
# their next values. It counts as an effect, since it may never end.
LOOP = Control("Loop", True)
# Break(*carried) and Continue(*carried) leave the innermost loop's block.
BREAK, CONTINUE = Control("Break", True), Control("Continue", True)
# Closure() runs its block, which Return(value) leaves early, as it does the whole graph.
CLOSURE, RETURN = Control("Closure"), Control("Return", True)
# DifferentiableGraph(*inputs) runs a block that has inputs of its own, and outputs a tuple.
GROUP = Control("DifferentiableGraph")
# With(context) runs its block, which outputs a tuple, inside a context manager.
WITH = Control("With", True)
ALL = (WITH, IF, LOOP, BREAK, CONTINUE, CLOSURE, RETURN, GROUP)
