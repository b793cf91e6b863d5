"""DeBERTa's relative-position terms, as a bias on ordinary attention."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class RelativeBias:
    """Projects the position embeddings once; the stock layer does so again for every batch."""

    def __init__(
        self, encoder: Any, attention: Any, scale: float, dtype: torch.dtype, count: Callable[[int], None]
    ) -> None:
        self._encoder, self._count = encoder, count
        self._span = attention.pos_ebd_size
        self._offsets: dict[int, tuple[slice, Tensor]] = {}
        table = encoder.get_rel_embedding()[: 2 * self._span]
        keys = (attention.key_proj if attention.share_att_key else attention.pos_key_proj)(table)
        # The content's queries arrive scaled; the positions' are scaled here.
        queries = (attention.query_proj if attention.share_att_key else attention.pos_query_proj)(table) * scale
        self._keys, self._queries = (  # [heads, width, offsets]
            each.unflatten(-1, (attention.num_attention_heads, -1)).permute(1, 2, 0).to(dtype)
            for each in (keys, queries)
        )

    @staticmethod
    def covers(config: Any) -> bool:
        """Whether this is the usual DeBERTa. The rest runs on the hook path."""
        return (
            getattr(config, "relative_attention", False)
            and sorted(config.pos_att_type or []) == ["c2p", "p2c"]
            and not getattr(config, "conv_kernel_size", 0)
        )

    def __call__(self, query: Tensor, key: Tensor) -> Tensor:
        """From [examples, heads, length, width] to [examples, heads, length, length]."""
        examples, heads, length, _ = query.shape
        used, offsets = self._offsets_for(length)
        self._count((2 if query.requires_grad else 1) * 4 * query.numel() * (used.stop - used.start))
        from_query = (query @ self._keys[..., used]).gather(-1, offsets.expand(examples, heads, -1, -1))
        from_key = (key @ self._queries[..., used]).gather(-1, offsets.T.expand(examples, heads, -1, -1))
        return from_query + from_key.mT

    def _offsets_for(self, length: int) -> tuple[slice, Tensor]:
        if length not in self._offsets:
            relative = self._encoder.get_rel_pos(torch.empty(length, 0))[0]
            offsets = (relative + self._span).clamp(0, 2 * self._span - 1)
            first, last = int(offsets.min()), int(offsets.max())
            self._offsets[length] = slice(first, last + 1), (offsets - first).to(self._keys.device)
        return self._offsets[length]
