"""River's adaptive random forest with its defaults, on the features that `single` gets."""

from typing import Any

import numpy as np
from river.forest import ARFClassifier

from crm.methods.engine import encoded_block
from crm.streams.stream import Feedback, Stream


def predictions(stream: Stream, feedback: Feedback) -> Any:
    """Each class's probability."""
    block, forest = encoded_block(stream, feedback), ARFClassifier(seed=0)
    used, found = np.flatnonzero(block.x.any(axis=0)), np.zeros((len(stream.y), len(stream.classes or ())))
    for step in range(block.steps):
        for row in block.revealed(step):
            forest.learn_one(dict(enumerate(block.batch_x[row, used].tolist())), int(block.batch_y[row]))
        for row in block.predicted(step):
            for label, chance in forest.predict_proba_one(
                dict(enumerate(block.x[row, used].tolist()))
            ).items():
                found[row, int(label)] = chance
    return found
