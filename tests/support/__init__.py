"""What the tests build their stories from: skills, projects, git repositories, archives and servers."""
