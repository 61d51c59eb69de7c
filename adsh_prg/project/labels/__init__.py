"""A person's decisions about photos and classes: the journal, and all that follows from it."""
