"""Random hidden nodes for one two-class problem. The inputs are standardised."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Nodes = tuple[Floats, Floats]  # weights (nodes, inputs) and biases (nodes,)

_SHRINKAGE = 3.0  # the prior's weight on the within-class covariance, in samples for each input


def blind_nodes(count: int, n_inputs: int, rng: np.random.Generator) -> Nodes:
    """The papers' nodes, drawn without a look at the data."""
    return rng.normal(size=(count, n_inputs)) / np.sqrt(n_inputs), rng.normal(size=count)


def guided_nodes(
    count: int, X: Floats, steered: Floats, sides: Floats, rng: np.random.Generator
) -> Nodes:
    """Nodes whose slopes lie where the two classes are.

    Among many inputs, a random direction is almost orthogonal to the one that matters. So half
    of the nodes point from a random spot in one class to a random spot in the other. The rest
    point anywhere and pass through a sample, which lets the boundary bend.

    `steered` is `steer` of the rows of `X`, and `sides` (2, n) is their weight in each class.
    """
    aimed = (count + 1) // 2
    reach, along = rng.random((2, aimed, 1))  # from a class's mean to a sample; between the spots
    shares = sides / sides.sum(axis=1, keepdims=True)
    samples = np.array([rng.choice(len(X), aimed, p=share) for share in shares])
    start, end = (1 - reach) * (shares @ X)[:, None] + reach * X[samples]
    tail, head = (1 - reach) * (shares @ steered)[:, None] + reach * steered[samples]

    both = shares.mean(axis=0)
    weights = np.vstack([head - tail, rng.normal(size=(count - aimed, X.shape[1]))])
    through = np.vstack(
        [start + along * (end - start), X[rng.choice(len(X), count - aimed, p=both)]]
    )
    spread = np.sqrt(np.square(weights @ (X - both @ X).T) @ both)
    weights /= np.where(spread > 1e-9, spread, np.inf)[:, None]
    return weights, -(weights * through).sum(axis=1)


def steer(X: Floats, labels: NDArray[np.intp], weight: Floats) -> Floats:
    """The rows times the inverse of the shrunk within-class covariance, up to a factor.

    The difference of two such rows is the direction that linear discriminant analysis would take
    between them: it avoids what varies within the classes.
    """
    members = (labels == np.unique(labels)[:, None]) * weight
    means = members @ X / members.sum(axis=1, keepdims=True)
    scatter = (X - (members > 0).T @ means) * np.sqrt(weight)[:, None]
    scatter /= np.sqrt(_SHRINKAGE * np.square(scatter).sum() / weight.sum() + 1e-9)
    n, d = X.shape
    if d <= n:
        return np.linalg.solve(np.eye(d) + scatter.T @ scatter, X.T).T
    return X - X @ scatter.T @ np.linalg.solve(np.eye(n) + scatter @ scatter.T, scatter)
