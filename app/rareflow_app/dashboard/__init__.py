"""The evaluation dashboard: the verdict first, then what it rests on."""
