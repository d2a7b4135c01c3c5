"""Stage 3: the trained encoder as an ONNX graph, with 8-bit convolutions."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization

from facet3d.arrays import Floats
from facet3d.matching.default import DefaultMatcher
from facet3d.matching.default.network import Network
from tools.default_matcher.encoder import Encoder
from tools.default_matcher.train import Faces


class _Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, sites: Sequence[Faces]) -> None:
        self._faces = ([images[0, :1].float().numpy() for images in site] for site in sites)

    def get_next(self) -> dict[str, Floats] | None:
        face = next(self._faces, None)
        return dict(zip(("depth", "observed"), face, strict=True)) if face else None


def exported(encoder: Encoder, sites: Sequence[Faces]) -> DefaultMatcher:
    """One face of each site sets the range of the 8-bit activations."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        exact, quantised = Path(folder, "exact.onnx"), Path(folder, "quantised.onnx")
        example = tuple(images[0, :1].float() for images in sites[0])
        torch.onnx.export(
            encoder, example, exact, input_names=["depth", "observed"], opset_version=17, dynamo=False
        )
        quantization.quant_pre_process(exact, exact, skip_symbolic_shape=True)
        quantization.quantize_static(
            exact,
            quantised,
            _Examples(sites),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Add", "Relu"],
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            # 7-bit weights. With 8, sums saturate on x86 processors without VNNI, and on no others.
            reduce_range=True,
        )
        model = onnx.load(quantised)
    halve_matrices(model.graph)
    return DefaultMatcher(Network(model.SerializeToString()))


def halve_matrices(graph: onnx.GraphProto, least: int = 10_000) -> None:
    """Store them in 16 bits, since every gallery holds a copy of the model. They are widened on loading."""
    for weight in graph.initializer:
        values, name = numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.ndim > 1 and values.size > least:
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT))
