"""Who is where and since when, where devices have been, and how many are in each place."""
