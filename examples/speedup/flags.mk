LEVEL = 0 # maze: 0..3 @compiler
