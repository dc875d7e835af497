"""Fourier transforms, where PyTorch's samples do not reach."""

import inspect
import pydoc

import pytest
import torch

import rushlight as rl
from tests.support.oracle import agree, assert_same, both_refuse, to_rushlight


@pytest.mark.parametrize("n", [0, 1, 2, 5, 8])
def test_frequencies_and_windows(n):
    agree(lambda torch: [torch.fft.fftfreq(n, 0.3), torch.fft.rfftfreq(n, dtype=torch.float64)])
    agree(lambda torch: [torch.hann_window(n), torch.hann_window(n, periodic=False, dtype=torch.float64)])


@pytest.mark.parametrize("norm", ["backward", "forward", "ortho"])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 12])
def test_gradients_of_the_real_transforms_at_every_parity(n, norm):
    def program(torch):
        signal = torch.rand(5, 2, dtype=torch.float64, requires_grad=True)
        parts = torch.rand(4, 2, 2, dtype=torch.float64, requires_grad=True)
        results = [
            torch.view_as_real(torch.fft.rfft(signal, n, 0, norm)),
            torch.fft.irfft(torch.view_as_complex(parts), n, 0, norm),
        ]
        weights = [torch.rand(each.shape, dtype=torch.float64) for each in results]
        return results, torch.autograd.grad(results, [signal, parts], weights)

    agree(program)


@pytest.mark.parametrize(
    "options",
    [
        {"pad_mode": "constant", "normalized": True},
        {"pad_mode": "circular", "win_length": 3},
        {"pad_mode": "replicate", "onesided": False},
        {"center": False, "win_length": 4, "align_to_window": True},
        {"center": False, "win_length": 5, "hop_length": 3},
    ],
)
def test_stft_options(options):
    agree(lambda torch: torch.rand(2, 21).stft(8, return_complex=True, **options))


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.fft.fft(torch.tensor([True, False, True])),
        lambda torch: torch.fft.fft(torch.ones(0), n=2),
        lambda torch: torch.fft.irfft(torch.ones(0), n=2),
        lambda torch: torch.fft.fftn(torch.ones(())),
        lambda torch: torch.fft.fftn(torch.rand(2), dim=[]),
        lambda torch: torch.fft.irfftn(torch.rand(2, 3), s=[-1, -1]),
        lambda torch: torch.fft.rfftn(torch.rand(2, 3, 4), s=[5, 2], dim=[2, 0]),
        lambda torch: torch.fft.ifft(torch.view_as_complex(torch.rand(5, 2)).conj()),
        lambda torch: torch.fft.fftshift(torch.arange(5), dim=[0, 0]),
        lambda torch: torch.stft(torch.rand(9), 4, window=torch.hann_window(4).double(), return_complex=True),
    ],
)
def test_edges(program):
    agree(program)


@pytest.mark.parametrize(
    "program",
    [
        lambda torch: torch.fft.fft(torch.ones(2).half()),
        lambda torch: torch.fft.fft(torch.ones(2), n=-1),
        lambda torch: torch.fft.fft(torch.ones(2), norm="both"),
        lambda torch: torch.fft.fft(torch.ones(())),
        lambda torch: torch.fft.irfft(torch.ones(1)),
        lambda torch: torch.fft.rfftn(torch.ones(2), dim=[]),
        lambda torch: torch.fft.fftn(torch.ones(2, 2), dim=[0, -2]),
        lambda torch: torch.fft.fftfreq(3, dtype=torch.int64),
        lambda torch: torch.hann_window(-1),
        lambda torch: torch.stft(torch.ones(8), 4),
        lambda torch: torch.stft(torch.ones(8), 2, return_complex=True),
        lambda torch: torch.stft(torch.ones(2), 4, return_complex=True),
        lambda torch: torch.stft(torch.ones(8), 4, window=torch.ones(3), return_complex=True),
    ],
)
def test_refusals(program):
    both_refuse(program)


def test_negative_strides():
    signal = torch.rand(3, 6)
    assert_same(rl.fft.rfft2(to_rushlight(signal)[::-1, ::-1]), torch.fft.rfft2(signal.flip(0, 1)))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_a_batch_may_be_empty(device):
    assert rl.fft.irfft(rl.fft.rfft(rl.ones(0, 6, device=device))).shape == (0, 6)


def test_help_shows_the_public_names():
    assert list(inspect.signature(rl.fft.rfft).parameters) == ["input", "n", "dim", "norm", "out"]
    page = pydoc.plain(pydoc.render_doc(rl.fft))
    assert all(f" {name}(" in page and getattr(rl.fft, name).__doc__ for name in rl.fft.__all__)
    assert "fft_" not in page
