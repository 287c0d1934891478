"""The model that tells from which angle a picture shows a car."""
