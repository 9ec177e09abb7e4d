"""Reads the sessions that hosts have stored, as one sequence of steps whichever host wrote them."""
