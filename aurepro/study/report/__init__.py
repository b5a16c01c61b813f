"""What a study found, in words: on the terminal, and as report.html."""
