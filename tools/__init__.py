"""What a model can call. Imports only `eco`."""
