"""Convolutions and pools of the shapes that networks and signal processing use."""

from benchmarks.workloads import floats, with_backward, workload


def convolution(name, function, image, weight, **options):
    @workload("general", name)
    def build(torch):
        convolve = getattr(torch.nn.functional, function)
        return with_backward(torch, lambda x, w: convolve(x, w, **options), image, weight)


convolution("conv_deep", "conv2d", (4, 256, 7, 7), (256, 256, 3, 3), padding=1)
convolution("conv_strided", "conv2d", (4, 64, 56, 56), (128, 64, 3, 3), stride=2, padding=1)
convolution("conv_pointwise", "conv2d", (8, 96, 28, 28), (192, 96, 1, 1))
convolution("conv_depthwise", "conv2d", (8, 144, 28, 28), (144, 1, 3, 3), padding=1, groups=144)
convolution("conv_transposed", "conv_transpose2d", (8, 128, 8, 8), (128, 64, 4, 4), stride=2, padding=1)
convolution("conv_long", "conv1d", (2, 32, 8000), (32, 32, 5), dilation=4)


@workload("general")
def conv_stem(torch):
    x, w = floats(torch, 1, 3, 224, 224), floats(torch, 64, 3, 7, 7)
    return lambda: torch.nn.functional.conv2d(x, w, stride=2, padding=3)


@workload("general")
def conv_channels_last(torch):
    x, w = (floats(torch, *shape).to(memory_format=torch.channels_last) for shape in [(1, 64, 56, 56), (64, 64, 3, 3)])
    return lambda: torch.nn.functional.conv2d(x, w, padding=1)


@workload("general")
def blur(torch):
    x, w = floats(torch, 4, 3, 256, 256), floats(torch, 3, 1, 11, 11)
    return lambda: torch.nn.functional.conv2d(x, w, padding=5, groups=3)


@workload("general")
def max_pool(torch):
    return with_backward(torch, lambda x: torch.nn.functional.max_pool2d(x, 3, 2, 1), (4, 64, 56, 56))


@workload("general")
def avg_pool(torch):
    return with_backward(torch, lambda x: torch.nn.functional.avg_pool2d(x, 2), (8, 64, 56, 56))
