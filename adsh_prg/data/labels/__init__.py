"""Label files, and the images that their rows mean."""
