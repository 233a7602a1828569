"""Runs a language model: in ONNX Runtime on a CPU, or in torch."""
