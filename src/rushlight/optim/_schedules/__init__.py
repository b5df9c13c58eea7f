"""The learning-rate schedulers, which `optim.lr_scheduler` offers."""
