"""Trains as one worker of a cluster, or with an empty cluster on two mirrored devices, and notes what it saw."""

import json
import os
import sys

SETTINGS = {"arch": "own_models:tiny_depth", "epochs": 25, "batch_size": 16, "learning_rate": 0.02}
SETTINGS |= {"optimizer": "muon", "species_loss": 0.3}

if __name__ == "__main__":
    os.environ["TF_CONFIG"] = sys.argv[2] or "{}"
    import numpy as np
    import tensorflow as tf

    from keras_fas.training import devices, stages, train

    if not sys.argv[2]:
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        devices.find_devices = lambda: devices.Replicas(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]))
    fit_stages = stages.fit_stages

    def noting(learner, *arguments):
        history = fit_stages(learner, *arguments)
        np.savez(
            f"worker{json.loads(sys.argv[2])['task']['index'] if sys.argv[2] else 0}",
            weights=np.concatenate([weight.ravel() for weight in learner.network.get_weights()]),
            drawn=learner.errors.sums.value.values[0].numpy()[:, 1],  # this replica's share of the last epoch
        )
        return history

    stages.fit_stages = noting
    train(sys.argv[1], out="run", resume=True, **SETTINGS)
