# Settings for `kfas train --init stereo`, and for any model that comes from it.
learning_rate: 0.0001  # any faster, and it forgets more than the simulated captures bring back
freeze: [matcher]  # they hold too few look-alikes to keep it from forgetting
