"""The tracker's compiled part. It follows points in any coordinates, and knows nothing of arrays."""
