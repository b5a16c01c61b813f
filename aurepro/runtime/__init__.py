"""What every other folder stands on: input checks, kernels and threads, and safe output."""
