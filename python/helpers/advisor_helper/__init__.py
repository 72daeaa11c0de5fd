"""What advisor runs inside the user's interpreter. It ships beside the program, uninstalled."""
