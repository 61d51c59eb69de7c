"""Tables and figures, from the files of a run folder or a sweep alone."""
