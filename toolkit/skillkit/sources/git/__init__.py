"""Git repositories as sources, through the user's own git.

Content is read from the object store and never checked out, so no filter, hook or autocrlf setting comes into it.
"""
