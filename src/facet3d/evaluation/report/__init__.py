"""Results as text, files and a report.

`tables` and `summary` are what the terminal shows. `exports`, `files` and `latex` write for other programs.
`page` puts the report together. Only it and the modules that draw its figures load Matplotlib.
"""
