"""A graph convolutional network that finds the communities of a large graph from a few labelled nodes.

    python examples/graph_network.py [--nodes 100000] [--epochs 40]

The graph is drawn at random: most edges stay within a community, and a node's own features say little about it.
As a dense matrix, the default graph would take 40 GB.
"""

import argparse
import time

import rushlight as torch
from rushlight import nn

COMMUNITIES, FEATURES, DEGREE = 8, 32, 10


def draw_graph(nodes):
    """The edges in both directions, the nodes' features, and their communities."""
    labels, sources = torch.arange(nodes) % COMMUNITIES, torch.randint(nodes, (nodes * DEGREE // 2,))
    anywhere = torch.randint(nodes - COMMUNITIES, sources.shape)
    nearby = anywhere - anywhere % COMMUNITIES + labels[sources]
    edges = torch.stack([sources, torch.where(torch.rand(sources.shape) < 0.7, nearby, anywhere)])
    features = torch.randn(nodes, FEATURES) + 0.2 * torch.randn(COMMUNITIES, FEATURES)[labels]
    return torch.cat([edges, edges.flip(0)], 1), features, labels


def normalized_adjacency(edges, nodes):
    """With an edge from each node to itself, and each weight divided by the roots of its ends' degrees."""
    edges = torch.cat([edges, torch.arange(nodes).expand(2, nodes)], 1)
    adjacency = torch.sparse_coo_tensor(edges, torch.ones(edges.size(1)), (nodes, nodes))
    scales = adjacency.sum(1).to_dense().rsqrt()
    return (adjacency * scales * scales[:, None]).to_sparse_csr()


class GraphNetwork(nn.Module):
    def __init__(self, hidden=64):
        super().__init__()
        self.first, self.second = nn.Linear(FEATURES, hidden), nn.Linear(hidden, COMMUNITIES)

    def forward(self, adjacency, x):
        return adjacency @ self.second(self.first(adjacency @ x).relu())


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--epochs", type=int, default=40)
    options = parser.parse_args()
    if options.nodes < 100 or options.epochs < 1:
        parser.error("expected at least 100 nodes and 1 epoch")

    torch.manual_seed(0)
    edges, features, labels = draw_graph(options.nodes)
    adjacency, known = normalized_adjacency(edges, options.nodes), options.nodes // 20
    model, began = GraphNetwork(), time.perf_counter()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for epoch in range(1, options.epochs + 1):
        optimizer.zero_grad()
        logits = model(adjacency, features)
        loss = nn.functional.cross_entropy(logits[:known], labels[:known])
        loss.backward()
        optimizer.step()
        if epoch % 10 == 0 or epoch == options.epochs:
            accuracy = (logits[known:].argmax(1) == labels[known:]).float().mean().item()
            seconds = time.perf_counter() - began
            print(f"epoch {epoch} after {seconds:.1f} s: loss {loss.item():.3f}, accuracy elsewhere {accuracy:.3f}")


if __name__ == "__main__":
    main()
