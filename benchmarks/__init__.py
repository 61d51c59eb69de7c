"""Speed and accuracy measurements. None of this is installed with the package."""
