"""The two observer models, integrated directly."""
