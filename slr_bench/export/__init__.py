"""Writing a run's model as ONNX."""
