"""The generated folder: the library, its test firmware and its build files."""
