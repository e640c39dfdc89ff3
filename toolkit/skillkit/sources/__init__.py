"""Where skills come from: folders, archives, git repositories and catalogues."""
