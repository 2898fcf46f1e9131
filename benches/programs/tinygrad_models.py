"""tinygrad: a small GPT's forward pass against NumPy, and training steps of a small residual
network, whose loss must fall."""

from collections.abc import Callable

import numpy as np
from harness import Array, case, done, relative
from tinygrad import Context, Tensor, TinyJit, nn

rng = np.random.default_rng(0)
T, D, H, L, V = 64, 384, 6, 2, 4096  # tokens, width, heads, layers, vocabulary
shapes = {"qkv": (3 * D, D), "out": (D, D), "up": (4 * D, D), "down": (D, 4 * D)}
layers = [
    {
        k: (rng.normal(size=s) / np.sqrt(s[1])).astype(np.float32)
        for k, s in shapes.items()
    }
    for _ in range(L)
]
head = (rng.normal(size=(V, D)) / np.sqrt(D)).astype(np.float32)
x0 = rng.normal(size=(T, D)).astype(np.float32)


def norm(a: Array) -> Array:
    return (a - a.mean(-1, keepdims=True)) / np.sqrt(a.var(-1, keepdims=True) + 1e-5)


def gpt_numpy(x: Array) -> Array:
    for w in layers:
        q, k, v = (norm(x) @ w["qkv"].T).reshape(T, 3, H, -1).transpose(1, 2, 0, 3)
        a = np.exp(q @ k.transpose(0, 2, 1) / np.sqrt(D // H)) * np.tri(T)
        x = (
            x
            + (a / a.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(T, D)
            @ w["out"].T
        )
        u = norm(x) @ w["up"].T
        x = (
            x
            + (0.5 * u * (1 + np.tanh(np.sqrt(2 / np.pi) * (u + 0.044715 * u**3))))
            @ w["down"].T
        )
    return norm(x) @ head.T


def make_gpt() -> Callable[[], Array]:
    weights = [{k: Tensor(v).realize() for k, v in w.items()} for w in layers]
    top = Tensor(head).realize()

    def forward(x: Tensor) -> Tensor:
        for w in weights:
            qkv = (x.layernorm() @ w["qkv"].T).reshape(T, 3, H, -1).permute(1, 2, 0, 3)
            a = qkv[0].scaled_dot_product_attention(qkv[1], qkv[2], is_causal=True)
            x = x + a.permute(1, 0, 2).reshape(T, D) @ w["out"].T
            x = x + (x.layernorm() @ w["up"].T).gelu() @ w["down"].T
        return (x.layernorm() @ top.T).realize()

    x, traced = Tensor(x0).realize(), TinyJit(forward)
    return lambda: traced(x).numpy()


def warm(step: Callable[[], Array]) -> Callable[[], Array]:
    """TinyJit traces on the first two calls."""
    step()
    step()
    return step


want = gpt_numpy(x0.astype(np.float64))
case(
    "gpt_forward",
    lambda f: f(),
    lambda r: relative(r, want),
    1e-4,
    lambda: warm(make_gpt()),
)

losses: list[float] = []


def make_resnet() -> Callable[[], None]:
    convs = [nn.Conv2d(i, 32, 3, padding=1, bias=False) for i in (3, 32, 32)]
    top = nn.Linear(32, 10, bias=False)
    for layer in convs + [top]:
        shape = layer.weight.shape
        layer.weight = Tensor(
            (rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
        ).realize()
    optimizer = nn.optim.SGD([m.weight for m in convs + [top]], lr=0.02)
    x = Tensor(rng.normal(size=(16, 3, 32, 32)).astype(np.float32)).realize()
    y = Tensor(rng.integers(0, 10, 16).astype(np.int32)).realize()

    def step(x: Tensor, y: Tensor) -> Tensor:
        optimizer.zero_grad()
        h = convs[0](x).relu()
        h = (h + convs[2](convs[1](h).relu())).relu().max_pool2d(2)
        loss = top(h.mean((2, 3))).sparse_categorical_crossentropy(y).backward()
        return loss.realize(*optimizer.schedule_step())

    traced = TinyJit(step)

    def call() -> None:
        with Context(TRAINING=1):
            losses.append(traced(x, y).item())

    return call


case(
    "resnet_train",
    lambda f: f(),
    lambda _: losses[-1] / losses[0],
    0.999,
    lambda: warm(make_resnet()),
)
done()
