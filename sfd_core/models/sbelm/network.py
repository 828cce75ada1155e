"""A trained sparse network as plain arrays: what a model file stores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfd_core.storage.codec import stored


def sigmoid(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


@stored("network")
@dataclass(frozen=True, eq=False)
class Network:
    """One sigmoid hidden layer and direct links, with several outputs.

    It takes unscaled inputs, and holds only the nodes that some output uses.
    """

    hidden_weights: NDArray[np.float64]  # (inputs, nodes)
    hidden_bias: NDArray[np.float64]  # (nodes,)
    output_weights: NDArray[np.float64]  # (nodes, outputs)
    direct_weights: NDArray[np.float64]  # (inputs, outputs)
    output_bias: NDArray[np.float64]  # (outputs,)

    def logits(self, X: ArrayLike) -> NDArray[np.float64]:
        """The log-odds (n, outputs) of the rows of `X` (n, inputs)."""
        X = np.asarray(X, dtype=np.float64)
        hidden = sigmoid(X @ self.hidden_weights + self.hidden_bias)
        return hidden @ self.output_weights + X @ self.direct_weights + self.output_bias

    @property
    def nodes_kept(self) -> NDArray[np.intp]:
        """How many hidden nodes and direct links each output uses."""
        return np.count_nonzero(np.vstack([self.output_weights, self.direct_weights]), axis=0)
