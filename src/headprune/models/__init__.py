"""Loading Transformers models, finding their parts, and gating them."""
