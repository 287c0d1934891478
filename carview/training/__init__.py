"""What all models share: the device, the training loop and the registry."""
