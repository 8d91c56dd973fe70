"""Run records, per-clip predictions, and the metrics computed from them."""
