"""The Kotlin library, carried in the package for `kfas export --android`."""
