"""What a user can ask for. Each is a plain function of a project folder; long ones take a `Task`."""
