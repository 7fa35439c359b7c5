"""What a vehicle sends, and its encodings."""
