"""Where is the face?

`peaks` proposes nose tips, `search` fits the reference face at each, `classifier` says which fits are
faces. `locate` runs them in each possible unit, has the `verifier` judge the best, and picks the one face.
"""
