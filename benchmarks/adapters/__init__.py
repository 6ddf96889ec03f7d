"""The trained adapters in `exp/`, which `make adapter` makes."""
