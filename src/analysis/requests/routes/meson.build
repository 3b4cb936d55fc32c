sources += files('clock-skew.c', 'contrast.c', 'counter.c', 'inference.c', 'percentiles.c', 'templates.c')
