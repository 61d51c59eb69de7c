"""The command line, with activations that are linear.

Rounding can put one activation on the other side of a ReLU, and training amplifies that jump in
the gradient. Without the kink, runs that compute the same thing stay close.
"""

from adsh_prg import cli
from adsh_prg.models.network import Network

_norm = Network.norm


def norm(self, x, train):
    return _norm(self, x, train, slope=1.0)


def remove_activations():
    Network.norm = norm


if __name__ == "__main__":
    remove_activations()
    cli.main()
