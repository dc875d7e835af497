"""Train an LSTM on words by truncated backpropagation, keep the best model whole, and write with it."""

import argparse
import math
import random

import torch
import torch.nn as nn


class LanguageModel(nn.Module):
    def __init__(self, words, width, layers, dropout):
        super().__init__()
        self.words = words
        self.drop = nn.Dropout(dropout)
        self.encoder = nn.Embedding(len(words), width)
        self.rnn = nn.LSTM(width, width, layers, dropout=dropout)
        self.decoder = nn.Linear(width, len(words))
        self.decoder.weight = self.encoder.weight
        self.encoder.weight.data.uniform_(-0.3, 0.3)
        self.decoder.bias.data.zero_()

    def forward(self, ids, state):
        output, state = self.rnn(self.drop(self.encoder(ids)), state)
        return self.decoder(self.drop(output)).view(-1, len(self.words)).log_softmax(dim=1), state

    def blank_state(self, batch):
        weight = next(self.parameters())
        return tuple(weight.new_zeros(self.rnn.num_layers, batch, self.rnn.hidden_size) for _ in range(2))


def make_corpus(sentences, seed):
    choose = random.Random(seed).choice
    slots = ["a the", "cold slow grey", "river tide wind", "carries lifts", "a the", "boat leaf reed", "<eos>"]
    return [choose(slot.split()) for _ in range(sentences) for slot in slots]


def in_columns(corpus, words, columns):
    ids = torch.LongTensor([words.index(word) for word in corpus])
    return ids.narrow(0, 0, len(ids) // columns * columns).view(columns, -1).t().contiguous()


def windows(data, length):
    for start in range(0, data.size(0) - 1, length):
        targets = data[start + 1 : start + 1 + length]
        yield data[start : start + len(targets)], targets.view(-1)


def evaluate(model, data, length):
    model.eval()
    total, state = 0.0, model.blank_state(data.size(1))
    with torch.no_grad():
        for ids, targets in windows(data, length):
            output, state = model(ids, state)
            total += len(ids) * nn.functional.nll_loss(output, targets).item()
    return total / (len(data) - 1)


def train(model, data, validation, args):
    criterion, best = nn.NLLLoss(), math.inf
    optimizer = torch.optim.RMSprop(model.parameters(), lr=args.lr)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0, threshold=0.3)
    for epoch in range(1, args.epochs + 1):
        model.train()
        state = model.blank_state(data.size(1))
        for ids, targets in windows(data, args.length):
            model.zero_grad()
            output, state = model(ids, tuple(each.detach() for each in state))
            loss = criterion(output, targets)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), args.clip)
            optimizer.step()
            print(f"| epoch {epoch} | lr {optimizer.param_groups[0]['lr']:.4f} | loss {loss.item():.4f}")
        held_out = evaluate(model, validation, args.length)
        scheduler.step(held_out)
        if held_out < best:
            best = held_out
            with open(args.model, "wb") as file:
                torch.save(model, file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="model.pt")
    parser.add_argument("--epochs", type=int, default=3, help="0 only uses the saved model")
    parser.add_argument("--length", type=int, default=14)
    parser.add_argument("--lr", type=float, default=5e-3)
    parser.add_argument("--clip", type=float, default=0.25)
    args = parser.parse_args()

    torch.manual_seed(1111)
    device = torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    corpus = make_corpus(120, seed=0)
    words = sorted(set(corpus))
    validation = in_columns(make_corpus(20, seed=1), words, 4).to(device)
    if args.epochs:
        model = LanguageModel(words, width=24, layers=2, dropout=0.2).to(device)
        train(model, in_columns(corpus, words, 8).to(device), validation, args)

    with open(args.model, "rb") as file:
        model = torch.load(file, map_location=device, weights_only=False)
    model.rnn.flatten_parameters()
    print(model, "tied:", model.decoder.weight is model.encoder.weight)
    loss = evaluate(model, validation, args.length)
    print(f"validation loss {loss:.4f}, perplexity {math.exp(loss):.3f}")

    state, current = model.blank_state(1), torch.randint(len(words), (1, 1), device=device)
    with torch.no_grad():
        for _ in range(21):
            output, state = model(current, state)
            chosen = torch.multinomial(output.squeeze().div(0.8).exp().cpu(), 1)[0]
            current.fill_(chosen)
            print(model.words[chosen], end=" ")
    print()


if __name__ == "__main__":
    main()
