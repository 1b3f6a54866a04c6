"""What generators and classifiers share: how a method is described, and the training loop."""
