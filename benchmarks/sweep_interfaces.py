"""The sweep's cases for each way of calling the library, other than an operator's function."""

import functools
import io

import foreach
import ops
import programs
import torch
from files_and_data import Rows
from sweep_cases import Case
from torch import nn

# The operands are those of `ops.py` and `foreach.py`, with the ones that `operands` adds.
# `made("...")` is an object that is built once, before the timing.
INTERFACES = {
    "call": ops.CASES,
    "method": """
x.add(y, alpha=2) ; x.mm(y) ; x.softmax(1) ; x.reshape(-1, 1) ; x.permute(1, 0) ; x.unsqueeze(0)
x.chunk(2, 1) ; x.masked_fill(mask, 0.0) ; x.to(torch.int64) ; x.detach() ; x.numpy() ; x.size(0)
x[None, ..., ::2] ; x[i, i] ; x[:, i] ; -x ; 1 - x ; x ** 2 ; ~mask ; list(v[:8])
torch.from_numpy(array) ; torch.as_tensor(array) ; torch.tensor(array) ; torch.tensor(1.5)
torch.rand(n, n) ; torch.randint(10, (n, n)) ; torch.randperm(n * n) ; torch.arange(n)
torch.poisson(rates) ; torch._standard_gamma(rates) ; torch.multinomial(rates, 1)
torch.ops.aten.add.Tensor(x, y)
""",
    "in place": """
out.add_(y, alpha=1e-3) ; out.mul_(1.0) ; out.clamp_(-1, 1) ; out.relu_() ; out.lerp_(y, 0.1)
out.addcmul_(x, y, value=1e-3) ; out.addmm_(x, y, beta=0.5) ; out.copy_(x) ; out.copy_(x.t())
out.fill_(1.0) ; out.zero_() ; out.masked_fill_(mask, 0.0) ; out.index_add_(0, i, y)
out.index_copy_(0, i, y) ; out.scatter_(1, i[:, None], 1.0) ; out.normal_() ; out.uniform_()
out.bernoulli_(0.5) ; out.__setitem__(1, v) ; out.__setitem__(i, y) ; out.__setitem__(mask, 0.0)
out.__setitem__((0, 1), 2.0)
""",
    "out": """
torch.add(x, y, out=out) ; torch.exp(x, out=out) ; torch.mm(x, y, out=out)
torch.sum(x, 0, out=out[0]) ; torch.where(mask, x, y, out=out) ; torch.cumsum(x, 1, out=out)
torch.index_select(x, 0, i, out=out) ; torch.cat(parts, out=out) ; torch.randn(n, n, out=out)
""",
    "module": """
made("nn.LayerNorm(n)")(x) ; made("nn.BatchNorm1d(n)")(x) ; made("nn.Embedding(n, n)")(i)
made("nn.ReLU()")(x) ; made("nn.Dropout()")(x) ; made("nn.CrossEntropyLoss()")(x, i)
made("nn.Conv2d(16, 16, 3)")(image) ; made("nn.GroupNorm(4, 16)")(image)
made("nn.GRU(32, 32)")(heads[0]) ; model("mlp")(batch("mlp")) ; model("lstm")(batch("lstm"))
model("convolutional")(batch("convolutional")) ; model("transformer")(batch("transformer"))
""",
    "backward": """
back(w + y) ; back(w.exp()) ; back(w @ y) ; back(w[i]) ; back(w[:, 1:]) ; back(w.t().reshape(-1))
back(torch.cat([w, w], 1)) ; back(w.gather(1, i[:, None])) ; back(w.max(1)[0]) ; back(w.var(1))
back(w.cumsum(1)) ; back(F.softmax(w, 1)) ; back(F.gelu(w)) ; back(F.layer_norm(w, (n,)))
back(F.embedding(i, w)) ; back(made("nn.Conv2d(16, 16, 3)")(image))
back(model("mlp")(batch("mlp"))) ; back(model("lstm")(batch("lstm")))
back(model("convolutional")(batch("convolutional")))
back(model("transformer")(batch("transformer")))
""",
    "foreach": "\n".join(f"torch.{call}" for call in foreach.CALLS),
    "transform": """
torch.func.vmap(torch.func.grad(lambda row: (row * v).tanh().sum()))(x)
torch.func.jvp(torch.sin, (x,), (y,)) ; torch.func.vjp(torch.mm, x, y)[1](y)
torch.func.jacrev(torch.sin)(v) ; torch.func.jacfwd(torch.sin)(v)
torch.func.hessian(lambda t: t.sin().sum())(v)
torch.func.functional_call(linear, dict(linear.named_parameters()), x)
""",
    "script": """
made("torch.jit.script(programs.Cell(32))")(heads[0])
back(made("torch.jit.script(programs.Cell(32))")(heads[0]))
made("torch.jit.trace(model('mlp'), batch('mlp'))")(batch("mlp"))
""",
    "export": """
export("mlp") ; made("export('mlp').module()")(batch("mlp"))
made("export('convolutional').module()")(batch("convolutional"))
""",
    "file": """
torch.save(linear.state_dict(), path) ; torch.save(xs, io.BytesIO()) ; torch.load(saved(x))
torch.load(saved(xs)) ; list(DataLoader(TensorDataset(x, i), 64))
list(DataLoader(Rows(x, i), 64, shuffle=True))
""",
}


@functools.cache
def operands(n, folder):
    torch.manual_seed(0)
    names = ops.operands(n) | {"nn": nn, "io": io, "programs": programs, "Rows": Rows}
    files = {}

    @functools.cache
    def made(source):
        return eval(source, names)

    @functools.cache
    def model(name):
        return programs.MODELS[name][0]()

    @functools.cache
    def batch(name):
        return torch.randn(max(2, n // 32), *programs.MODELS[name][1])

    def saved(value):
        if id(value) not in files:
            torch.save(value, files.setdefault(id(value), io.BytesIO()))
        return io.BytesIO(files[id(value)].getvalue())

    names |= {"made": made, "model": model, "batch": batch, "saved": saved}
    names |= {
        "back": lambda result: result.sum().backward(),
        "export": lambda name: torch.export.export(model(name), (batch(name),)),
        "out": names["x"].clone(),
        "array": names["x"].numpy().copy(),
        "rates": names["x"].abs() * 8,
        "path": folder / "checkpoint.pt",
        "DataLoader": torch.utils.data.DataLoader,
        "TensorDataset": torch.utils.data.TensorDataset,
    }
    return names


def cases(side, folder):
    """Every statement at both sizes. `folder` is where files may be written."""

    @functools.cache
    def names(interface, n):
        lists = foreach.operands(n) if interface in ("foreach", "file") else {}
        return operands(n, folder) | lists

    def prepare(interface, statement, n):
        return eval(f"lambda: {statement}", names(interface, n))

    return [
        Case(
            f"{kind}: {line}", size, f"n={n}", n * n // 2, functools.partial(prepare, kind, line, n)
        )
        for size, n in (("small", 8), ("large", side))
        for kind, table in INTERFACES.items()
        for line in ops.statements(table)
    ]
