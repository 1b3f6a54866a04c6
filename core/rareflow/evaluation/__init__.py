"""Whether generated sessions helped, measured on held-out real ones."""
