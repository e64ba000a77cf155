"""The stages by which a blank page is judged. They use nothing but the contract in chapter 15."""
