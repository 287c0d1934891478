"""What `carview states` writes."""
