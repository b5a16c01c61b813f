"""A lab's study: completing it, judging the result, and coding more video."""
