"""The integer graph, the model that holds it, and the model's file."""
