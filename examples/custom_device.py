"""A new device in three methods, and a training run on it. `docs/devices.md` goes on from here."""

import rushlight as torch


class Toy(torch.devices.Backend):
    """Its memory is a bytearray. Yours would be whatever your driver hands out."""

    def allocate(self, nbytes):
        return bytearray(nbytes)

    def read(self, buffer, offset, into):
        into[:] = buffer[offset : offset + len(into)]

    def write(self, buffer, offset, data):
        buffer[offset : offset + len(data)] = data


if __name__ == "__main__":
    torch.devices.register("toy", Toy)
    torch.devices.set_fallback("toy", "silent")  # it has no kernels yet, so the CPU does the arithmetic
    print(torch.arange(6, device="toy").view(2, -1).t())  # views need no code at all

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1)).to("toy")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    x = torch.linspace(-2, 2, 64, device="toy").unsqueeze(1)
    for step in range(100):
        loss = torch.nn.functional.mse_loss(model(x), x.sin())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 33 == 0:
            print(f"step {step}: loss {loss:.4f}")
    print("The kernels to write first:", torch.devices.fallback_counts("toy").most_common(3))
