"""What users bring themselves.

`loading` finds their code by name and `encoder` runs their ONNX graphs. `sizes` changes their parameters for
a sweep, and `seeding` makes them repeat.
"""
