"""The `kfas` command. It parses and prints; the logic is in `keras_fas` and `kfas_export`."""
