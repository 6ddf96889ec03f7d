"""The trained adapters in `exp/`, which `make adapter` makes. They are not part of `make bench`."""
