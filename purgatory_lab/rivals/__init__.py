"""The designs that ours is raced against, in lessons and benchmarks. Nothing else uses them."""
