"""What users call: it composes the other packages. `wsnmerge.__all__` lists the public names."""
