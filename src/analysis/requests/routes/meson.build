sources += files('clock-skew.c', 'contrast.c', 'counter.c', 'inference.c', 'templates.c')
