"""The compiled walk of many rows through many trees."""

import numpy as np

from steelflow.arrays import Array
from steelflow.models.compiling import compiled


@compiled
def leaf_values(block: Array, roots: Array, features: Array, numbers: Array, children: Array) -> Array:
    """Return each tree's value (trees, rows).

    All rows go down a level together, with no branch, so the processor works on many at once.
    """
    found = np.empty((len(roots), len(block)), np.float32)
    rows, nodes = np.empty(len(block), np.uint32), np.empty(len(block), np.uint32)
    cells, width, links = block.ravel(), np.uint32(block.shape[1]), children.ravel()
    for tree in range(len(roots)):
        for place in range(len(block)):
            rows[place], nodes[place] = place, roots[tree]
        walking = np.uint64(len(block))
        while walking:
            for _ in range(3):  # dropping the rows that have arrived costs as much as a step
                for place in range(walking):
                    node = nodes[place]
                    left = cells[rows[place] * width + features[node]] <= numbers[node]
                    nodes[place] = links[np.uint64(2) * node + np.uint64(left)]
            kept = np.uint64(0)
            for place in range(walking):
                row, node = rows[place], nodes[place]
                found[tree, row] = numbers[node]
                rows[kept], nodes[kept] = row, node
                kept += np.uint64(links[np.uint64(2) * node] != node)
            walking = kept
    return found
