"""Switches and helpers that some programs use."""

import copy
import pickle
import threading
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from torch.utils.weak import WeakIdKeyDictionary, WeakIdRef


def is_compiled():
    """Under `fullgraph`, only a compiled function cannot read a value."""
    try:
        torch.compile(lambda x: (x + 1).item(), fullgraph=True)(torch.ones(()))
    except RuntimeError:
        return True
    return False


def test_a_stance_is_set_by_a_call_a_block_or_a_decorator():
    decorated = torch.compiler.set_stance("force_eager")(is_compiled)
    assert is_compiled() and not decorated() and is_compiled()
    with torch.compiler.set_stance("force_eager"):
        assert not is_compiled()
        torch.compiler.set_stance("default")
        assert is_compiled() and not decorated()
        torch.compiler.set_stance("force_eager")
        assert not is_compiled()
    assert is_compiled()


def test_a_stance_that_cannot_be_honoured_is_refused():
    with pytest.raises(NotImplementedError, match="fail_on_recompile"):
        torch.compiler.set_stance("fail_on_recompile")
    with pytest.raises(NotImplementedError, match="backend"):
        torch.compiler.set_stance(force_backend=lambda graph, inputs: graph)
    with pytest.raises(RuntimeError, match="invalid stance"):
        torch.compiler.set_stance("eager")


def test_each_listed_backend_compiles_a_marked_region():
    region = torch.compiler.nested_compile_region(lambda x: x + 1)
    with torch.compiler.config.patch(cache_key_tag="mine"):
        assert torch.compiler.config.cache_key_tag == "mine"
        for backend in torch.compiler.list_backends(None):
            assert torch.compile(region, backend=backend)(torch.ones(())) == 2
    assert torch.compiler.config.cache_key_tag == ""


def test_autograds_switches_belong_to_a_thread():
    seen = []
    with torch.autograd.set_multithreading_enabled(False):
        other = threading.Thread(
            target=lambda: seen.append(torch.autograd.is_multithreading_enabled())
        )
        other.start()
        other.join()
        assert seen == [True] and not torch.autograd.is_multithreading_enabled()
    assert torch.autograd.is_multithreading_enabled()


def test_other_switches_keep_their_settings():
    checks = torch.sparse.check_sparse_tensor_invariants
    assert checks()(checks.is_enabled)() and not checks.is_enabled()
    before = torch.jit.set_fusion_strategy([("STATIC", 1)])
    assert torch.jit.set_fusion_strategy(before) == [("STATIC", 1)]
    torch.utils.deterministic.fill_uninitialized_memory = False
    with pytest.raises(NotImplementedError):
        torch.utils.deterministic.fill_uninitialized_memory = True
    with torch.cuda.nvtx.range("outer"), torch.cuda.device_of(torch.ones(1)):
        assert (torch.cuda.nvtx.range_push("inner"), torch.cuda.nvtx.range_pop()) == (1, 1)


def test_a_weak_dictionary_goes_by_identity_and_forgets():
    first, second, value = torch.ones(2), torch.ones(2), torch.ones(1)
    table, watched = WeakIdKeyDictionary({first: value, second: 2}), weakref.ref(value)
    assert WeakIdRef(first) == WeakIdRef(first) != WeakIdRef(second)
    assert table[second] == copy.deepcopy(table)[second] == 2
    assert first.clone() not in table and 3 not in table
    del first, value
    assert watched() is None and [id(key) for key in table] == [id(second)]


def test_grouped_products_follow_offsets_that_change():
    a, b = torch.randn(6, 3), torch.randn(2, 3, 4, requires_grad=True)

    @torch.compile
    def step(offs):
        product = F.grouped_mm(a * 2, b, offs=offs + 0)
        return product, *torch.autograd.grad(product.sum(), b)

    for cut in (2, 2, 2, 0, 5):
        expected = torch.cat([a[:cut] @ b[0], a[cut:5] @ b[1], torch.zeros(1, 4)]) * 2
        gradient = torch.autograd.grad(expected.sum(), b)
        assert_close(step(torch.tensor([cut, 5]).int()), (expected, *gradient))
    with pytest.raises(RuntimeError, match="offs must rise"):
        step(torch.tensor([3, 7]).int())


def test_fake_quantization_compiles_with_a_scale_that_changes():
    def step(x, scale):
        y = torch.fake_quantize_per_tensor_affine(x, scale, 0, -4, 3)
        return y, *torch.autograd.grad(y.sum(), x)

    x, compiled = torch.randn(50, requires_grad=True), torch.compile(step)
    for scale in (0.1, 0.1, 0.1, 0.3, 0.7):
        assert_close(compiled(x, scale), step(x, scale))


def test_a_constrained_size_is_checked_by_the_exported_program():
    class Bounded(torch.nn.Module):
        def forward(self, count):
            torch.sym_constrain_range(n := count.item(), min=1, max=4)
            return count + n

    program = torch.export.export(Bounded(), (torch.tensor(2),)).module()
    assert program(torch.tensor(3)) == 6
    with pytest.raises(RuntimeError):
        program(torch.tensor(5))
    with pytest.raises(RuntimeError, match="Invalid value range"):
        torch.sym_constrain_range_for_size(-1)


def test_a_script_module_with_a_script_method():
    class Doubling(torch.jit.ScriptModule):
        @torch.jit.script_method
        def forward(self, x):
            return x * 2

    with torch.jit.optimized_execution(False):
        assert Doubling()(torch.ones(())) == 2


def test_second_names():
    assert torch.wait(torch.fork(torch.neg, torch.ones(()))) == -1
    assert torch.while_loop(lambda x: x < 9, lambda x: (x * 2,), (torch.ones(()),))[0] == 16
    assert F.grad is torch.nn.grad and not F.has_torch_function_unary(torch.ones(1))
    assert torch.Graph is torch._C.Graph
    assert str(torch.__version__) in torch.utils.collect_env.get_pretty_env_info()


def test_factory_kwargs():
    merged = torch.nn.factory_kwargs({"dtype": torch.half, "factory_kwargs": {"device": "cpu"}})
    assert merged == {"dtype": torch.half, "device": "cpu"}
    for wrong in ({"size": 1}, {"dtype": None, "factory_kwargs": {"dtype": None}}):
        with pytest.raises(TypeError):
            torch.nn.factory_kwargs(wrong)


def test_a_quantized_dtype_can_be_named_and_not_used():
    assert str(torch.qint8) == "torch.qint8" and torch.qint8 != torch.int8
    assert copy.deepcopy(torch.qint8) is pickle.loads(pickle.dumps(torch.qint8)) is torch.qint8
    with pytest.raises(TypeError, match=r"unsupported torch\.qint8"):
        torch.zeros(1, dtype=torch.qint8)


def test_volatile_is_gone():
    with pytest.warns(UserWarning, match="volatile was removed"):
        assert torch.ones(1).volatile is False
