"""DA-Transfer: a packet classifier that is carried over from a large project to a small one."""
