sources += files('demangle.c', 'elf-file.c', 'elf-names.c', 'find-elf.c', 'find-kernel.c')
