"""`/eco`, statistics, and eco for a conversation that another program holds."""
