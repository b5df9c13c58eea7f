"""The profiler sees what ran, changes nothing, and leaves nothing behind."""

import gzip
import json
import threading

import pytest
import torch
from torch.profiler import ProfilerActivity, profile, record_function, schedule


def counts(profiler):
    return {event.key: event.count for event in profiler.key_averages()}


def trainer():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
    optimizer, x = torch.optim.SGD(model.parameters(), lr=0.1), torch.randn(4, 8)

    def step():
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def test_a_training_step_shows_operators_nodes_and_ranges():
    step = trainer()
    with profile(activities=[ProfilerActivity.CPU]) as profiler, record_function("all"):
        step()
    seen = counts(profiler)
    assert (seen["aten::linear"], seen["aten::tanh"], seen["TanhBackward0"]) == (2, 1, 1)
    assert seen["Optimizer.step#SGD.step"] == 1
    outer, *inner = profiler.events()
    assert outer.cpu_time_total == pytest.approx(profiler.events().self_cpu_time_total)
    for event in inner:
        own, around = event.time_range, event.cpu_parent.time_range
        assert around.start <= own.start <= own.end <= around.end
    step()
    assert counts(profiler) == seen


def test_shapes_memory_flops_and_stacks(tmp_path):
    a, b = torch.ones(2, 3), torch.ones(3, 5)
    options = dict.fromkeys(["record_shapes", "profile_memory", "with_flops", "with_stack"], True)
    with profile(**options) as profiler:
        a.mm(b), a.mm(b), b.t().mm(b)
    averages = profiler.key_averages(group_by_input_shape=True, group_by_stack_n=1)
    first = averages[0]
    assert (first.key, first.count, first.input_shapes) == ("aten::mm", 2, [[2, 3], [3, 5]])
    assert (first.flops, first.cpu_memory_usage) == (2 * 60, 2 * 40)
    assert first.stack[0].startswith(__file__)
    table = averages.table(sort_by="flops", row_limit=1)
    assert "[[5, 3], [3, 5]]" in table and "[[2, 3]" not in table and "100 B" in table
    profiler.export_stacks(tmp_path / "stacks")
    assert "test_shapes_memory_flops_and_stacks" in (tmp_path / "stacks").read_text()


def test_compiled_code_stays_compiled_and_shows_its_kernels():
    plain, watched = torch.compile(trainer()), torch.compile(trainer())
    expected = [plain().item() for _ in range(8)]
    with profile(schedule=schedule(wait=0, warmup=0, active=4)) as profiler:
        losses = []
        for at in range(8):
            if at:
                profiler.step()
            losses.append(watched().item())
    assert losses == expected
    seen = counts(profiler)
    assert seen["compiled::program"] == 4 and "aten::tanh" not in seen
    assert any(name.startswith("kernel::") and "tanh" in name for name in seen)


def test_operators_that_compiled_code_runs_in_numpy_are_shown():
    function, x = torch.compile(lambda x: (x * 2).cumprod(0).nonzero() + 1), torch.ones(5)
    for _ in range(4):
        function(x)
    with profile() as profiler:
        function(x)
    assert counts(profiler)["aten::nonzero"] == 1


def test_a_compiled_model_has_a_native_backward_pass():
    model, x = torch.compile(torch.nn.Linear(4, 4)), torch.ones(2, 4)
    for _ in range(4):
        model(x).sum().backward()
    with profile() as profiler:
        model(x).sum().backward()
    (event,) = [event for event in profiler.events() if event.name == "compiled::backward"]
    assert not event.cpu_children


@pytest.mark.parametrize(
    ("options", "actions"),
    [
        ({"wait": 1, "warmup": 1, "active": 2, "repeat": 2, "skip_first": 1}, "001230123000"),
        ({"wait": 2, "warmup": 0, "active": 1, "skip_first": 1, "skip_first_wait": 1}, "030030"),
    ],
)
def test_schedules(options, actions):
    assert "".join(str(schedule(**options)(at).value) for at in range(len(actions))) == actions


def test_each_cycle_is_written_to_its_own_trace(tmp_path):
    handler = torch.profiler.tensorboard_trace_handler(tmp_path / "log", "w", use_gzip=True)
    cycles = schedule(wait=1, warmup=1, active=2, repeat=2)
    with profile(schedule=cycles, on_trace_ready=handler) as profiler:
        profiler.add_metadata("note", 'a "quote"')
        for at in range(10):
            with record_function(f'"{at}\n'):
                pass
            profiler.step()
    traces = [json.loads(gzip.decompress(x.read_bytes())) for x in sorted(tmp_path.glob("log/*"))]
    assert [[event["name"] for event in trace["traceEvents"]] for trace in traces] == [
        [name for at in steps for name in (f"ProfilerStep#{at}", f'"{at}\n')]
        for steps in ((2, 3), (6, 7))
    ]
    assert traces[0]["note"] == 'a "quote"'


def test_errors_threads_and_nesting_leave_the_profiler_sound():
    @record_function("down")
    def down(depth):
        return down(depth - 1) if depth else torch.ones(2) @ torch.ones(3)

    with pytest.raises(RuntimeError, match="size|shape"), profile() as profiler:
        thread = threading.Thread(target=lambda: torch.ones(2).exp())
        thread.start()
        thread.join()
        with pytest.raises(RuntimeError, match="already enabled"), profile():
            pass
        down(2)
    assert counts(profiler)["down"] == 3 and "aten::exp" not in counts(profiler)
    with torch.autograd.profiler.profile() as older:
        torch.ones(2).exp()
    assert "aten::exp" in str(older) and older.total_average().count == len(older.function_events)
