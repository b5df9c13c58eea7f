"""torchaudio imports, and its recursive filter has a stand-in."""

import torch
from torchaudio.functional import filtering


def test_a_filter_matches_the_packages_own_python(monkeypatch):
    torch.manual_seed(0)
    x = torch.randn(3, 2, 9).double()
    a, b = torch.tensor([[2, 0.4, 0.2], [1, -0.5, 0.1]]).double(), torch.rand(2, 3).double()
    ours = filtering.lfilter(x, a, b)
    assert torch.autograd.gradcheck(filtering.lfilter, (x, a.clone().requires_grad_(), b, False))
    monkeypatch.setattr(filtering, "_lfilter_core_loop", filtering._lfilter_core_generic_loop)
    torch.testing.assert_close(ours, filtering.lfilter(x, a, b))
