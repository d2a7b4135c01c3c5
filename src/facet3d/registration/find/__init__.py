"""Where is the face?

`peaks` proposes nose tips, `search` fits the reference face at each, `classifier` says which fits are
faces, and `locate` runs them in each possible unit and picks the one face.
"""
