"""The models that tell a vehicle's state from its crop."""

# In the MLflow registry. The first sees a crop's clip, and the second its single picture.
CLIP_MODEL = "vehicle-state"
STILL_MODEL = "vehicle-state-still"
MODEL_NAMES = (CLIP_MODEL, STILL_MODEL)
