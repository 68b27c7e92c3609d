# Settings for `kfas train --init multimodal`, and for any model that comes from it.
learning_rate: 0.0004
freeze: []
