"""Using a trained model on new videos."""
