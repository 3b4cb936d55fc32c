sources += files('cgroups.c', 'proc-source.c', 'procfs.c', 'throttling.c')
