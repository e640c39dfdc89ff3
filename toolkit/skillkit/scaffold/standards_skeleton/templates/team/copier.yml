# Takes the built-in template's settings, questions and files.
!include _base/copier.yml
---
_description: The built-in skill, with an owner and a Support section

owner:
  type: str
  help: Which team owns the skill?
  default: "@platform"
  validator: "{% if not owner.startswith('@') %}Give a team's handle, such as @platform.{% endif %}"
