"""What skillkit writes, read by real agent programs and installers: `pytest tests/interop`."""
