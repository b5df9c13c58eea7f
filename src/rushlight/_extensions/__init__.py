"""Python in place of the compiled extensions of libraries, by their package and file names."""
