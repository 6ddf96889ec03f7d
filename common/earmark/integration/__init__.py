"""What every back end shares: attaching a list, the config block, the launcher, and finding a back end."""
