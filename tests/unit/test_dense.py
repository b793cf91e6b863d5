import pytest
import torch
from torch.nn import functional

from headprune.engines.dense import Dense

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()
PREPACKED = pytest.param(True, marks=pytest.mark.skipif(not HAS_ONEDNN, reason="needs oneDNN and AVX2"))


@pytest.mark.parametrize("prepacked", [False, PREPACKED])
@pytest.mark.parametrize("traced", [False, True])
def test_both_kinds_of_product_equal_torchs_linear_layer(prepacked, traced, monkeypatch):
    """A CPU takes only one kind by itself."""
    monkeypatch.setattr("headprune.engines.dense._can_prepack", lambda *_: prepacked)
    torch.manual_seed(0)
    weight, bias, residual = torch.randn(24, 16), torch.randn(24), torch.randn(9, 24)
    rows = torch.randn(9, 16, requires_grad=traced)
    layer, stock = Dense(weight, bias, torch.float32, lambda _: None), functional.linear(rows, weight, bias)

    found = torch.stack([layer(rows), layer(rows, plus=residual), layer(rows, gelu=True)])
    expected = torch.stack([stock, stock + residual, functional.gelu(stock)])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    if traced:
        gradients = [torch.autograd.grad(each.sum(), rows) for each in (found, expected)]
        torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
