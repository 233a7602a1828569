"""A bot of one's own: its link, its file, and what its visitors did."""
