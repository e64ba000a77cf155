"""Define DelayedProduce and DelayedFetch here. The contract is in chapter 15."""
