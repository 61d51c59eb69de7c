"""What a run counts, prints and writes while it trains. None of it affects the weights."""
