"""What users would run in place of `auto`. Each peer gets the same labels at the same steps."""
