"""Dilated residual networks (Yu, Koltun and Funkhouser, 2017), the baselines of the VSNet paper."""

from torch import Tensor, nn

# The blocks in each of levels 3 to 6.
DEPTHS = {
    "drn_c_26": (2, 2, 2, 2),
    "drn_c_42": (3, 4, 6, 3),
    "drn_d_22": (2, 2, 2, 2),
    "drn_d_38": (3, 4, 6, 3),
    "drn_d_54": (3, 4, 6, 3),
}
# Their widths, strides and dilations. Dilation takes the place of a ResNet's last two strides.
_LEVELS = ((64, 2, 1), (128, 2, 1), (256, 1, 2), (512, 1, 4))


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, dilation * (side // 2), dilation, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, layers: list[nn.Sequential], inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        # Both branches end before their ReLU, which follows the sum.
        self.body = nn.Sequential(*layers[:-1], layers[-1][:-1])
        self.shortcut = nn.Identity() if (inputs, stride) == (outputs, 1) else _layer(inputs, outputs, 1, stride)[:-1]

    def forward(self, features: Tensor) -> Tensor:
        total: Tensor = self.body(features) + self.shortcut(features)
        return total.relu()


def _basic(inputs: int, width: int, stride: int, dilation: int) -> _Residual:
    layers = [_layer(inputs, width, 3, stride, dilation), _layer(width, width, dilation=dilation)]
    return _Residual(layers, inputs, width, stride)


def _bottleneck(inputs: int, width: int, stride: int, dilation: int) -> _Residual:
    layers = [_layer(inputs, width, 1), _layer(width, width, 3, stride, dilation), _layer(width, 4 * width, 1)]
    return _Residual(layers, inputs, 4 * width, stride)


def drn(name: str, classes: int) -> nn.Sequential:
    """Type D has single convolutions in the first two and the last two levels, where type C has pairs."""
    is_c = name.startswith("drn_c")
    block, growth = (_bottleneck, 4) if name == "drn_d_54" else (_basic, 1)
    layers: list[nn.Module] = [_layer(3, 16, 7)]
    layers += [_basic(16, 16, 1, 1), _basic(16, 32, 2, 1)] if is_c else [_layer(16, 16), _layer(16, 32, stride=2)]
    channels = 32
    for (width, stride, dilation), depth in zip(_LEVELS, DEPTHS[name], strict=True):
        for position in range(depth):
            layers.append(block(channels, width, 1 if position else stride, dilation))
            channels = growth * width
    # These smooth away the grid that dilation leaves, which a shortcut would carry past them.
    for dilation in (2, 2, 1, 1) if is_c else (2, 1):
        layers.append(_layer(channels, 512, dilation=dilation))
        channels = 512
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, classes))
