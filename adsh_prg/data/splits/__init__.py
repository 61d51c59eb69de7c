"""Which examples are labelled, which form the pool, and which are held out."""
