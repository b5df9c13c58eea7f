"""Small models for the tests of graphs. `torch` is a parameter, for the oracle tests."""


def build(torch):
    """Return, by name, a function that makes a model, and the shape of one example."""
    nn, F = torch.nn, torch.nn.functional

    class Recurrent(nn.Module):
        def __init__(self, layer):
            super().__init__()
            self.layer = layer(3, 4, num_layers=2, batch_first=True, bidirectional=True)
            self.head = nn.Linear(8, 2)

        def forward(self, x):
            return self.head(self.layer(x)[0][:, -1])

    class Decoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.position, self.norm = nn.Embedding(16, 8), nn.LayerNorm(8)
            self.project = nn.Linear(8, 24)
            self.register_buffer("mask", torch.ones(16, 16).tril(), persistent=False)

        def forward(self, x):
            batch, length, width = x.size()
            x = x + self.position(torch.arange(length, device=x.device))
            q, k, v = self.project(self.norm(x)).split(width, dim=2)
            q = q.view(batch, length, 2, width // 2).transpose(1, 2)
            k = k.view(batch, length, 2, width // 2).transpose(1, 2)
            v = v.view(batch, length, 2, width // 2).transpose(1, 2)
            scores = (q @ k.transpose(-2, -1)).masked_fill(self.mask[:length, :length] == 0, -1e9)
            y = scores.softmax(-1) @ v + F.scaled_dot_product_attention(q, k, v, is_causal=True)
            return F.gelu(y.transpose(1, 2).contiguous().view(batch, length, width))

    class Writer(nn.Module):
        def forward(self, x):
            y = torch.zeros(x.shape[0], 4, 3)
            y[:, 1] = x[:, 0]
            y[:, 2:].add_(x[:, :2]).relu_()
            first, second = y.chunk(2, dim=1)
            first.mul_(torch.where(second > 0, second, 0.5) % 2)
            with torch.no_grad():
                scale = y.abs().amax()
            return torch.cat([y.flatten(1) / scale, x.float().mean(1)], 1) / x.shape[0]

    def convolutional():
        return nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1),
            nn.BatchNorm2d(4),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Upsample(scale_factor=2.0),
            nn.GroupNorm(2, 4),
            nn.AdaptiveAvgPool2d(2),
            nn.Flatten(),
            nn.Dropout(),
            nn.Linear(16, 3),
        )

    def transformer():
        layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    return {
        "mlp": (lambda: nn.Sequential(nn.Linear(3, 5), nn.SiLU(), nn.Linear(5, 2)), (3,)),
        "convolutional": (convolutional, (2, 8, 8)),
        "lstm": (lambda: Recurrent(nn.LSTM), (5, 3)),
        "gru": (lambda: Recurrent(nn.GRU), (5, 3)),
        "transformer": (transformer, (5, 8)),
        "decoder": (Decoder, (5, 8)),
        "writer": (Writer, (2, 3)),
    }
