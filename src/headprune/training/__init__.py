"""The training loop, fine-tuning and learned gates."""
