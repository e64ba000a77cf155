"""The stages by which a blank page is judged. They use nothing but the contract in chapter 15.
A step of the purgatory faces most of them too, inside the library's classes."""
