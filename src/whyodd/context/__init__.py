"""What is known of a fitted table as a whole: its drift, its usual values, whether it is a log."""
