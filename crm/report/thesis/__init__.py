"""The thesis's chapter 4 on whatever results a user has: its figures by number, and its claims."""
