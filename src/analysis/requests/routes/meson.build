sources += files('clock-skew.c', 'contrast.c', 'inference.c', 'templates.c')
