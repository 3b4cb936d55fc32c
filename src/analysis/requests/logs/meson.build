sources += files('lines.c', 'matcher.c')
