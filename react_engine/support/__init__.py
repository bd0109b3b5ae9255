"""Infrastructure shared by the layers above: files, YAML, the environment, threads, forks and database URLs."""
