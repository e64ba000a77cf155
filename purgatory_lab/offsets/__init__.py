"""A compiled purgatory for waits that end when a number reaches a threshold."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from purgatory_lab.offsets.purgatory import OffsetPurgatory
else:

    def __getattr__(name: str) -> Any:
        """On demand, because it loads numba, and listing the exercises should not."""
        if name not in __all__:
            raise AttributeError(name)
        from purgatory_lab.offsets import purgatory

        return getattr(purgatory, name)


__all__ = ["OffsetPurgatory"]
