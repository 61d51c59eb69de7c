"""From JPEG files to DINOv2-small's features, beside `transformers`."""
