"""Train an encoder-decoder Transformer to reverse padded sequences, and decode with a beam."""

import argparse
import math

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

PAD, START, END, VOCABULARY = 0, 1, 2, 11


class Positions(nn.Module):
    def __init__(self, width: int, dropout: float, longest: int = 16):
        super().__init__()
        angles = torch.arange(longest).unsqueeze(1) * torch.exp(torch.arange(0, width, 2) * -math.log(1e4) / width)
        table = torch.zeros(longest, width)
        table[:, 0::2], table[:, 1::2] = torch.sin(angles), torch.cos(angles)
        self.register_buffer("table", table.unsqueeze(0))
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.dropout(x + self.table[:, : x.size(1)])


class Translator(nn.Module):
    def __init__(self, width: int, dropout: float):
        super().__init__()
        self.embed = nn.Sequential(nn.Embedding(VOCABULARY, width, padding_idx=PAD), Positions(width, dropout))
        self.transformer = nn.Transformer(width, 4, 2, 2, 2 * width, dropout, batch_first=True)
        self.generator = nn.Linear(width, VOCABULARY)

    def encode(self, source: Tensor) -> Tensor:
        return self.transformer.encoder(self.embed(source), src_key_padding_mask=source == PAD)

    def decode(self, target: Tensor, memory: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(target.size(1), device=target.device)
        return self.generator(self.transformer.decoder(self.embed(target), memory, tgt_mask=mask))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        future = torch.ones(target.size(1), target.size(1), dtype=torch.bool, device=target.device).triu(1)
        hidden = self.transformer(
            self.embed(source),
            self.embed(target),
            tgt_mask=future,
            src_key_padding_mask=source.eq(PAD),
            tgt_key_padding_mask=target.eq(PAD),
            memory_key_padding_mask=source.eq(PAD),
        )
        return self.generator(hidden)


def make_sentences(count: int) -> list[Tensor]:
    return [torch.randint(END + 1, VOCABULARY, (length,)) for length in torch.randint(2, 7, (count,)).tolist()]


def collate(sentences: list[Tensor]) -> tuple[Tensor, Tensor]:
    targets = [torch.cat([torch.tensor([START]), each.flip(0), torch.tensor([END])]) for each in sentences]
    return pad_sequence(sentences, True, PAD), pad_sequence(targets, batch_first=True, padding_value=PAD)


@torch.no_grad()
def beam_search(model: Translator, source: Tensor, beams: int = 3) -> tuple[Tensor, Tensor]:
    memory = model.encode(source[None])
    paths, scores = source.new_full((1, 1), START), torch.zeros(1)
    for _ in range(len(source)):
        following = model.decode(paths, memory.expand(len(paths), -1, -1))[:, -1].log_softmax(-1)
        scores, best = (scores[:, None] + following).flatten().topk(beams)
        parents = torch.div(best, VOCABULARY, rounding_mode="floor")
        paths = torch.cat([paths.index_select(0, parents), (best % VOCABULARY).unsqueeze(1)], dim=1)
    return paths[0, 1:], scores[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--dropout", type=float, default=0.1)
    args = parser.parse_args()

    torch.manual_seed(3)
    torch.cuda.manual_seed_all(3)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    loader = DataLoader(make_sentences(160), batch_size=16, shuffle=True, collate_fn=collate)
    held_out = make_sentences(16)

    model = Translator(args.width, args.dropout).to(device)
    for parameter in model.transformer.parameters():
        if parameter.dim() > 1:
            nn.init.xavier_uniform_(parameter)
    criterion = nn.CrossEntropyLoss(ignore_index=PAD, label_smoothing=0.1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, betas=(0.9, 0.98))
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) ** -0.5, (step + 1) / 8))

    def loss_of(source: Tensor, target: Tensor) -> Tensor:
        source, target = source.to(device), target.to(device)
        return criterion(model(source, target[:, :-1]).reshape(-1, VOCABULARY), target[:, 1:].reshape(-1))

    for epoch in range(args.epochs):
        model.train()
        for source, target in loader:
            loss = loss_of(source, target)
            loss.backward()
            nn.utils.clip_grad_value_(model.parameters(), 0.5)
            optimizer.step()
            optimizer.zero_grad()
            scheduler.step()
            print(f"epoch {epoch}, loss {loss:.4f}")
        model.eval()
        with torch.no_grad():
            print(f"epoch {epoch}, held-out loss {loss_of(*collate(held_out)):.4f}")

    for source in held_out[:3]:
        path, score = beam_search(model, source.to(device))
        print(source.tolist(), "->", path.tolist(), f"{score:.4f}")


if __name__ == "__main__":
    main()
