"""Define WheelTimer here. The contract is in chapter 15."""
