"""The model on frozen features. Arrays go in and come out: no config, files or devices."""
