"""Multi-head attention for S seeds of B rows, by whichever of two equal methods is fastest for the shape."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

SHORT = 9  # keys


def attend(queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None, heads: int) -> Tensor:
    """Queries are [S, B, Q, D], keys and values [S, B, T, D], `visible` [S or 1, B or 1, Q or 1, T]."""
    seeds, rows, count, width = queries.shape
    q, k, v = (x.flatten(0, 1) for x in (queries, keys, values))
    bias = None
    if visible is not None:
        visible = visible if visible.shape[:2] == (1, 1) else visible.expand(seeds, rows, -1, -1)
        bias = torch.where(visible, 0.0, -torch.inf).to(q.dtype).flatten(0, 1)
    if queries.device.type == "cpu" and keys.shape[2] <= SHORT:
        return _RowsLast.apply(q, k, v, bias, heads).view(seeds, rows * count, width)
    q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (q, k, v))
    mixed = functional.scaled_dot_product_attention(q, k, v, None if bias is None else bias[:, None])
    return mixed.transpose(1, 2).reshape(seeds, rows * count, width)


class _RowsLast(torch.autograd.Function):
    """For rows of a few tokens, where a matrix product for each row and head is nearly all overhead.

    Arrays are turned to [positions, heads, head width, rows], so that every step is one long vector operation.
    """

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, heads: int) -> Tensor:
        q, k, v = (_turned(x, heads) for x in (q, k, v))
        scores = _pairwise(q, k).mul_(q.shape[2] ** -0.5)  # [Q, T, H, N]
        shares = (scores if bias is None else scores.add_(bias.permute(1, 2, 0).contiguous()[:, :, None])).softmax(1)
        ctx.save_for_backward(q, k, v, shares)
        return _turned_back(_mixed(shares, v))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, shares = ctx.saved_tensors
        gradient = _turned(gradient, q.shape[1])
        of_scores = _pairwise(gradient, v).mul_(shares)
        of_scores.addcmul_(shares, of_scores.sum(1, keepdim=True), value=-1).mul_(q.shape[2] ** -0.5)
        parts = _mixed(of_scores, k), _mixed(of_scores.transpose(0, 1), q), _mixed(shares.transpose(0, 1), gradient)
        return *map(_turned_back, parts), None, None


def _turned(x: Tensor, heads: int) -> Tensor:
    return x.permute(1, 2, 0).contiguous().unflatten(1, (heads, -1))


def _turned_back(x: Tensor) -> Tensor:
    return x.flatten(1, 2).permute(2, 0, 1).contiguous()


def _pairwise(left: Tensor, right: Tensor) -> Tensor:
    """The dot product of every position of `left` with every position of `right`."""
    (a, b), *rest = zip(left[:, None].unbind(3), right.unbind(2), strict=True)
    total = a * b
    for a, b in rest:
        total.addcmul_(a, b)
    return total


def _mixed(shares: Tensor, values: Tensor) -> Tensor:
    (a, b), *rest = zip(shares[:, :, :, None].unbind(1), values.unbind(0), strict=True)
    total = a * b
    for a, b in rest:
        total.addcmul_(a, b)
    return total
