"""Define DelayedOperation and DelayedOperationPurgatory here. The contract is in chapter 15."""
