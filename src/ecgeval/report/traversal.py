"""Going through blocks that hold other blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ecgeval.report.blocks import Block, Bullets, Charts, Folded, Picker, Table, Viewer, Warnings


def leaves(blocks: Sequence[Block]) -> Iterator[Block]:
    """Each block that holds no other."""
    for block in blocks:
        if isinstance(block, Picker):
            for own in block.choices.values():
                yield from leaves(own)
        elif isinstance(block, Folded):
            yield from leaves(block.blocks)
        else:
            yield block


def mapped(
    blocks: Sequence[Block],
    change: Callable[[Block, Sequence[str]], Block],
    choices: Sequence[str] = (),
) -> list[Block]:
    """The blocks with each of their `leaves` changed, and without the empty ones.

    `change` is also given the choices of the pickers that lead to the block.
    """
    changed: list[Block] = []
    for block in blocks:
        if isinstance(block, Picker):
            each = {it: mapped(own, change, [*choices, it]) for it, own in block.choices.items()}
            changed.append(replace(block, choices={it: own for it, own in each.items() if own}))
        elif isinstance(block, Folded):
            changed.append(replace(block, blocks=mapped(block.blocks, change, choices)))
        else:
            changed.append(change(block, choices))
    return [block for block in changed if _has_content(block)]


def _has_content(block: Block) -> bool:
    match block:
        case Table(rows=parts) | Charts(charts=parts) | Viewer(exhibits=parts):
            return bool(parts)
        case Bullets(items=texts) | Warnings(items=texts):
            return bool(texts)
        case Folded(blocks=inner) | Picker(choices=inner):
            return bool(inner)
    return True
