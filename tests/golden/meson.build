executable('write-wrapped', 'write-wrapped.c', dependencies: core)
