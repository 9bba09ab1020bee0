"""Who is where and since when, how many there are, and where they have been."""
