"""The classical level-set methods and the snake, which the default method is compared with."""
