"""Describes the product of a Linear or convolution module from its shapes, as an op record has it."""

from __future__ import annotations

from math import prod
from typing import Any

import torch

from dnnlens_models import Tensor, TensorBase, attributes_of, entries, is_a

TYPES = {torch.float32: "f32", torch.float64: "f64", torch.bfloat16: "bf16", torch.float16: "f16", torch.quint8: "u8", torch.qint8: "s8"}
MOST_SHAPES = 256


def types_of(module: Any, source: Any, result: Any) -> str:
    """A dynamically quantized module takes floats, and multiplies bytes. The type within a tensor subclass is unknown."""
    weight = dict(entries(module, "_parameters")).get("weight")
    packed = dict(entries(module, "_modules")).get("_packed_params")
    if weight is not None:
        is_plain = type(weight) in (Tensor, torch.nn.Parameter)
        # Under autocast, both operands are converted to the result's type.
        given = weights = TYPES.get(result, "undef")
        weights = weights if is_plain else "undef"
    elif packed is not None or "_packed_params" in attributes_of(module):
        weights = TYPES.get(attributes_of(packed).get("dtype"), "undef") if packed is not None else "s8"
        given = "u8" if weights == "s8" and source is not torch.qint8 else TYPES.get(source, "undef")
    else:
        given = weights = TYPES.get(result, "undef")
    return f"{given}:{weights}:{TYPES.get(result, 'undef')}"


def linear_shape(attributes: dict[str, Any], source: Any, result: Any) -> str | None:
    features = attributes.get("in_features", attributes.get("nx")), attributes.get("out_features", attributes.get("nf"))
    if not source or features != (source[-1], result[-1]) or source[:-1] != result[:-1]:
        return None
    return f"ab:ba:ab,{prod(source[:-1])}x{source[-1]}:{source[-1]}x{result[-1]}"


def convolution_shape(attributes: dict[str, Any], source: Any, result: Any) -> str | None:
    kernel, padding, groups = attributes["kernel_size"], attributes["padding"], attributes["groups"]
    rank = len(kernel)
    if (source[-rank - 1], result[-rank - 1]) != (attributes["in_channels"], attributes["out_channels"]):
        return None
    text = f"{'g%d' % groups if groups > 1 else ''}mb{prod(source[:-rank - 1])}_ic{source[-rank - 1]}oc{result[-rank - 1]}"
    for axis, name in enumerate("dhw"[-rank:]):
        gaps = attributes["dilation"][axis] - 1
        pad = (kernel[axis] - 1) * (gaps + 1) // 2 if padding == "same" else 0 if padding == "valid" else padding[axis]
        text += f"_i{name}{source[axis - rank]}o{name}{result[axis - rank]}k{name}{kernel[axis]}s{name}{attributes['stride'][axis]}d{name}{gaps}p{name}{pad}"
    return f"any:any:any,{text}"


def describe(module: Any, source: Any, result: Any, known: dict[Any, bytes | None]) -> bytes | None:
    """None where the call's shapes are not those of the module's product. `known` keeps earlier answers."""
    if type(source) is not Tensor or type(result) is not Tensor:
        return None
    with torch._C.DisableTorchFunction():
        key = TensorBase.size(source), TensorBase.size(result), TensorBase.dtype.__get__(source), TensorBase.dtype.__get__(result)
        if key in known:
            return known[key]
        is_computed = TensorBase.is_cpu.__get__(result) and 0 not in key[0] + key[1]
    attributes = attributes_of(module)
    kind = "linear" if not is_a(attributes.get("kernel_size"), tuple) else "deconvolution" if attributes["transposed"] else "convolution"
    shape = (linear_shape if kind == "linear" else convolution_shape)(attributes, *key[:2]) if is_computed else None
    if len(known) == MOST_SHAPES:
        known.clear()
    known[key] = f"module,{kind},,{types_of(module, *key[2:])},{shape}".encode() if shape else None
    return known[key]
