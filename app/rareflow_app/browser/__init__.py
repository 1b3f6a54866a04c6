"""The capture browser, and labelling from it."""
