"""What a row needs from other rows: counts over the whole table, its drift, its usual values."""
