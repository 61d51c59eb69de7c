"""A folder of images: which files it holds, what its layout says, and their pixels."""
