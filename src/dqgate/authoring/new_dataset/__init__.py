"""What `dqgate init` writes into `dqgate.yaml`."""
