sources += files('find-pdb.c', 'msf.c', 'pdb.c', 'store-pointer.c')
