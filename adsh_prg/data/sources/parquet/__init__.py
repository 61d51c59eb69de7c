"""An image data set in Parquet, as Hugging Face's `datasets` writes it: on disk, or on the Hub."""
