"""The train state, the step, the loop around it, evaluation and checkpoints."""
