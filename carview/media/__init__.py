"""Reading videos and photos, and drawing charts."""
