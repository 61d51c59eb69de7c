"""Every method on Fashion-MNIST, tuned alike. `make accuracy` runs it."""
