"""What every picture is made of: shapes, a film of them, and the player that shows it."""
