"""Git repositories as sources of skills, templates and standards.

Files are read from git's objects and never checked out, so no filter, hook or autocrlf setting affects them.
"""
