"""The physics detector, which streams and gives evidence, trained on few machines."""

from functools import cache, partial

from ballpass.trainer import TrainSettings, find_bearing, train
from ballpass.trainer.families import physics

QUICK_TUNING = partial(physics.Hyperparameters, machines=1500)


@cache
def quick_detector(rate):
    settings = TrainSettings("physics", orders=find_bearing("6205"), rpm=(1700, 1850), model_rate=rate)
    return train(None, settings, family=lambda task: physics.PhysicsFamily(task, QUICK_TUNING())).model
