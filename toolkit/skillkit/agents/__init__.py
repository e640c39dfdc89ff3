"""The coding agents: where each looks for skills, the links that put skills there, and `doctor`."""
