"""The command line, with activations that are linear.

Rounding can put one activation on the other side of a ReLU, and training amplifies that jump in
the gradient. Without the kink, runs that compute the same thing stay close.
"""

from adsh_prg import cli
from adsh_prg.models.network import Network


def remove_activations():
    norm = Network.norm
    Network.norm = lambda self, x, train: norm(self, x, train, slope=1.0)


if __name__ == "__main__":
    remove_activations()
    cli.main()
