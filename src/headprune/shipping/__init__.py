"""Physically smaller encoders: a cut vocabulary, an ONNX file, and its answers and speed in ONNX Runtime."""
