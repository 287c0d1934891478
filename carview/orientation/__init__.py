"""The model that tells from which angle a picture shows a car."""

# In the MLflow registry.
MODEL_NAME = "orientation"
